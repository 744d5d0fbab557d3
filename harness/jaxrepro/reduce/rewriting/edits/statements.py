"""Take out statements, and take blocks out of what wraps them."""

import ast
from collections.abc import Iterator

from jaxrepro.reduce.rewriting.names import bound_by, outer_names
from jaxrepro.reduce.rewriting.program import Edit, Program
from jaxrepro.reduce.rewriting.trees import (
    Definition,
    Function,
    Import,
    assignment,
    expression,
    inner_statements,
    last_name,
    weight,
    with_fields,
)

_ONLY_TELL = {
    *("print", "debug", "info", "warning", "log", "basicConfig"),
    *("set_description", "set_postfix"),
}


def _cut(node: ast.AST) -> Edit:
    return Edit({node: []}, is_a_cut=True)


def never_run(program: Program) -> Iterator[Edit]:
    for block in (program.tree, *program.statements) if program.reached else ():
        if block is program.tree or program.reached_at(block):
            unreached = (s for s in inner_statements(block) if not program.reached_at(s))
            yield from (_cut(s) for s in unreached if not isinstance(s, ast.Pass))


def after_the_failure(program: Program) -> Iterator[Edit]:
    """What follows the lines of its stack, and what follows each block around those."""
    holding = {each for line in program.failing for each in (line, *program.around(line))}
    for block in (each for each in program.statements if each in holding):
        inner = list(inner_statements(block))
        last = max((at for at, each in enumerate(inner) if each in holding), default=len(inner))
        yield from map(_cut, inner[last + 1 :])


def clutter(program: Program) -> Iterator[Edit]:
    """Annotations, members that nothing names, and what nothing uses."""
    named = {getattr(node, "attr", None) or getattr(node, "arg", None) for node in program.nodes}
    named |= {node.id for node in program.nodes if isinstance(node, ast.Name) and _is_load(node)}
    for node in program.nodes:
        parent = program.parents.get(node)
        member = getattr(node, "name", None) or last_name(getattr(node, "target", node))
        if isinstance(parent, ast.ClassDef) and isinstance(node, Function | ast.AnnAssign):
            if not (parent.bases or member in named or member.startswith("__")):
                yield _cut(node)
        elif isinstance(node, ast.AnnAssign) and node.value:
            yield Edit({node: assignment(node.target, node.value)})
        for note in (getattr(node, "returns", None), getattr(node, "msg", None)):
            yield from [Edit({note: []})] if note else ()
        if isinstance(node, ast.arg) and node.annotation:
            yield Edit({node.annotation: []})
    for node in program.idle:
        parent = program.parents[node]
        if node not in program.failing and parent not in program.idle:
            yield _cut(node)


def _is_load(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Load)


def messages_and_checks(program: Program) -> Iterator[Edit]:
    for statement in (each for each in program.statements if each not in program.failing):
        name = last_name(statement.value) if isinstance(statement, ast.Expr) else ""
        if isinstance(statement, ast.Assert) or name in _ONLY_TELL or name.startswith("assert_"):
            yield _cut(statement)


def deletions(program: Program) -> Iterator[Edit]:
    """What uses a name goes with its binding. Large statements come first, and late ones."""
    sizes = {each.name: weight(each) for each in program.statements if isinstance(each, Definition)}

    def size(statement: ast.stmt) -> int:
        return weight(statement) + sum(sizes.get(name.id, 0) for name in outer_names([statement]))

    # A definition or an import goes by itself, once nothing uses it.
    doing = (
        s
        for s in program.statements[::-1]
        if not isinstance(s, ast.Pass | Import | ast.FunctionDef)
        or isinstance(program.parents[s], ast.ClassDef)
        or s in program.idle
    )
    yield from map(_cut, sorted(doing, key=size, reverse=True))


def _leaves_the_loop(loop: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(loop) if isinstance(node, ast.Break | ast.Continue)]


def _first_of(items: ast.expr) -> ast.expr:
    if isinstance(items, ast.Call) and last_name(items) in ("range", "trange") and items.args:
        return items.args[0] if items.args[1:] else ast.Constant(0)
    if isinstance(items, ast.List | ast.Tuple) and items.elts:
        return items.elts[0]
    return expression("next(iter(items))", items=items)


def single_rounds(program: Program) -> Iterator[Edit]:
    """Replace a loop by one round of its body."""
    for loop in program.statements:
        if isinstance(loop, ast.For | ast.While):
            start = (
                [assignment(loop.target, _first_of(loop.iter))] if isinstance(loop, ast.For) else []
            )
            exits: dict[ast.AST, list[ast.stmt]] = {each: [] for each in _leaves_the_loop(loop)}
            yield Edit(exits | {loop: [*start, *loop.body]})


def unwrappings(program: Program) -> Iterator[Edit]:
    for node in program.statements:
        if isinstance(node, ast.If):
            branches = sorted(
                (node.body, node.orelse), key=lambda b: not (b and program.reached_at(b[0]))
            )
            yield from (Edit({node: branch}) for branch in branches if branch)
            yield Edit({node: ast.Expr(node.test)})
        elif isinstance(node, ast.Try):
            yield Edit({node: [*node.body, *node.orelse, *node.finalbody]})
        elif isinstance(node, ast.With):
            named = (item for item in node.items if item.optional_vars)
            start = [assignment(item.optional_vars or "_", item.context_expr) for item in named]
            yield Edit({node: [*start, *node.body]})
        elif isinstance(node, Definition):
            yield from (Edit({each: []}) for each in node.decorator_list)
            if isinstance(node, ast.ClassDef) and node.bases:
                yield Edit({node: with_fields(node, bases=[], keywords=[])})
        elif isinstance(node, ast.Assign | ast.Return) and node.value:
            may_be_unused = isinstance(node, ast.Return) or node in program.idle
            binds_no_name = isinstance(node, ast.Assign) and not bound_by(node)
            yield from [Edit({node: ast.Expr(node.value)})] * (may_be_unused or binds_no_name)
