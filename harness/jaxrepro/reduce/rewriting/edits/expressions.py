"""Make expressions simpler, and shapes, steps and devices fewer."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from jaxrepro.reduce.rewriting.program import Edit, Program
from jaxrepro.reduce.rewriting.trees import weight, with_fields

MAX_ITEMS_ONE_BY_ONE = 8
_DEVICE_COUNT = re.compile(r"(?<=device_count=)\d+")


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        return [*receiver, *node.args, *(keyword.value for keyword in node.keywords)]
    if isinstance(node, ast.JoinedStr):
        return [part.value for part in node.values if isinstance(part, ast.FormattedValue)]
    if isinstance(node, ast.Lambda | ast.FormattedValue | ast.Slice | ast.Starred):
        return []
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _may_stand_for(program: Program, part: ast.expr, whole: ast.expr) -> bool:
    """What a run showed of the two spares most runs that could only end in a type error."""
    if isinstance(part, ast.Starred | ast.Slice):
        return False
    if isinstance(program.parents[whole], ast.Expr):  # nothing uses its value
        return not isinstance(part, ast.Name | ast.Constant | ast.Attribute)
    outer, inner = program.value_of(whole), program.value_of(part)
    if outer and outer.plain and inner and inner.plain:
        return outer.has_arrays == inner.has_arrays
    if outer and outer.plain:
        return False
    if getattr(program.parents[whole], "iter", None) is whole and inner and inner.plain:
        return inner.has_arrays or inner.plain[0] in "[({"  # as in a progress bar
    has_failed = program.statement_of(whole) in program.failing and outer is None
    return isinstance(part, ast.Call) or (has_failed and bool(inner and inner.has_arrays))


def operands(program: Program) -> Iterator[Edit]:
    """Put a part of an expression in the place of the whole. The largest savings come first."""
    pairs = [
        (node, part)
        for node in program.nodes
        if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        for part in _operands(node)
        if _may_stand_for(program, part, node)
    ]
    pairs.sort(key=lambda pair: weight(pair[1]) - weight(pair[0]))
    yield from (Edit({whole: part}) for whole, part in pairs)


def _runs_to_drop(count: int) -> Iterator[range]:
    if count > 3:
        yield from (range(count // 2, count), range(count // 2))
    if count <= MAX_ITEMS_ONE_BY_ONE:
        yield from (range(at, at + 1) for at in reversed(range(count)))


def fewer_items(program: Program) -> Iterator[Edit]:
    """Drop keywords, last arguments, entries of literals, and columns of tables."""
    for node in program.nodes:
        if isinstance(node, ast.Call):
            yield from (Edit({keyword: []}) for keyword in node.keywords)
            if len(node.args) > 1 and not isinstance(node.args[-1], ast.Name | ast.Constant):
                yield Edit({node.args[-1]: []})
        elif isinstance(node, ast.Dict) and all(node.keys):
            for run in _runs_to_drop(len(node.keys)):
                yield Edit(
                    {each: [] for at in run for each in (node.keys[at] or node, node.values[at])}
                )
        elif isinstance(node, ast.List | ast.Tuple) and isinstance(node.ctx, ast.Load):
            rows = [row for row in node.elts if isinstance(row, ast.List)]
            if isinstance(node, ast.List) and isinstance(program.parents[node], ast.List):
                continue
            for run in _runs_to_drop(len(node.elts)) if node.elts[1:] else ():
                yield Edit({node.elts[at]: [] for at in run})
            if len(widths := {len(row.elts) for row in rows}) == 1 and (width := widths.pop()) > 1:
                for run in _runs_to_drop(width):
                    yield Edit({row.elts[at]: [] for row in rows for at in run})


def _smaller(number: int) -> list[int]:
    wanted = (1, 2, *[number // 10] * (number >= 100), *[number // 2] * (number >= 16))
    return [each for each in wanted if each < number]


def smaller_numbers(program: Program) -> Iterator[Edit]:
    """Equal numbers move together, since shapes must agree."""
    places = defaultdict[int, list[ast.Constant]](list)
    for node in program.nodes:
        if isinstance(node, ast.Constant) and type(node.value) is int:
            parent = program.parents[node]
            is_an_index = isinstance(parent, ast.Subscript) or getattr(parent, "arg", "") == "axis"
            places[node.value] += [node] * (not is_an_index)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            for count in _DEVICE_COUNT.findall(node.value):
                places[int(count)].append(node)
    for number, nodes in sorted(places.items(), reverse=True):
        for new in _smaller(number) if nodes else ():
            yield Edit({node: _with_number(node, new) for node in nodes})


def _with_number(node: ast.Constant, new: int) -> ast.Constant:
    value = _DEVICE_COUNT.sub(str(new), node.value) if isinstance(node.value, str) else new
    return with_fields(node, value=value)
