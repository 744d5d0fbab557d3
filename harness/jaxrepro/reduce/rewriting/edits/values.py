"""Put what an expression was seen to give in its place."""

import ast
from collections.abc import Iterator

from jaxrepro.reduce.rewriting.names import bound_by, bound_in, is_read, outer_names
from jaxrepro.reduce.rewriting.program import Edit, Program, Seen
from jaxrepro.reduce.rewriting.trees import (
    Changes,
    Definition,
    Function,
    Import,
    assignment,
    expression,
    is_main_guard,
)

MAX_STARTS = 4
MAX_SETTING = 60  # characters


def files_read(program: Program, tree: ast.AST) -> int:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return (
        sum(ast.unparse(call.func) in program.readers for call in calls) if program.readers else 0
    )


def _forms(seen: Seen) -> list[str]:
    return list(dict.fromkeys(filter(None, (seen.plain, seen.varied))))


def _starts_something(statement: ast.stmt, functions: set[str]) -> bool:
    is_passive = isinstance(statement, Definition | Import | ast.Assign | ast.AnnAssign)
    names = {name.id for name in outer_names([statement])}
    is_setup = isinstance(statement, ast.Expr) and not names & functions
    return is_main_guard(statement) or not (is_passive or is_setup)


def _calls_alone(program: Program, call: ast.Call, function: Function) -> Iterator[Edit]:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    inner = set[str]().union(
        *(bound_in(n) for n in program.around(call) if isinstance(n, Function))
    )
    seen = {each: value for each in given if (value := program.value_of(each)) and value.plain}
    if any(name.id in inner for name in outer_names(set(given) - seen.keys())):
        return
    own = {s.name for s in program.tree.body if isinstance(s, Definition)}
    rest: Changes = {s: [] for s in program.tree.body if _starts_something(s, own)}
    names = iter([each.arg for each in function.args.args])
    labels = {each: next(names, None) for each in call.args}
    for is_varied in dict.fromkeys([False, any(v.varied != v.plain for v in seen.values())]):
        code = {each: value.varied if is_varied else value.plain for each, value in seen.items()}
        named = {each: name for each in code if (name := labels.get(each))}
        texts = {each: named.get(each) or code.get(each) or ast.unparse(each) for each in given}
        words = [texts[each] for each in call.args]
        words += [
            f"{k.arg}={texts[k.value]}" if k.arg else f"**{texts[k.value]}" for k in call.keywords
        ]
        ending = [assignment(name, expression(code[each])) for each, name in named.items()]
        last = ast.Expr(expression(f"jax.block_until_ready({function.name}({', '.join(words)}))"))
        whole = ast.Module([*program.tree.body, *ending, last], [])
        yield Edit({**rest, program.tree: whole})


def later_starts(program: Program) -> Iterator[Edit]:
    """Call one of the last functions that ran, with inputs like those it had, and nothing else."""
    functions = {s.name: s for s in program.tree.body if isinstance(s, Function)}
    calls = [
        (node, functions[node.func.id])
        for node in program.nodes
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        if node.func.id in functions and program.reached_at(node) and (node.args or node.keywords)
    ]
    calls.sort(key=lambda pair: -program.reached_at(pair[0]))
    for call, function in calls[:MAX_STARTS]:
        yield from _calls_alone(program, call, function)


def settings(program: Program) -> Iterator[Edit]:
    """Write out each number and text that was looked up in settings or arguments."""
    imported = set[str]().union(*(bound_by(s) for s in program.statements if isinstance(s, Import)))
    for node in program.nodes:
        seen, parent = program.value_of(node), program.parents.get(node)
        if isinstance(node, ast.Attribute | ast.Subscript) and seen and seen.is_steady:
            is_called = isinstance(parent, ast.Call) and parent.func is node
            is_computed = any(isinstance(each, ast.Call) for each in ast.walk(node))
            is_a_librarys = any(name.id in imported for name in outer_names([node]))
            is_short = 0 < len(seen.plain) <= MAX_SETTING
            if is_short and not (seen.has_arrays or is_called or is_computed or is_a_librarys):
                yield Edit({node: expression(seen.plain)})


def _worth_replacing(program: Program, node: ast.AST) -> bool:
    parent = program.parents[node]
    if isinstance(node, ast.Name):
        return is_read(node) and not isinstance(parent, ast.Attribute)
    return not isinstance(parent, ast.Expr | ast.Assert)


def _stand_ins(program: Program, *, assigned: bool) -> Iterator[Edit]:
    """The last to run come first, since those free the most."""
    for node in sorted(program.nodes[1:], key=program.reached_at, reverse=True):
        is_wanted = isinstance(program.parents[node], ast.Assign) == assigned
        if is_wanted and (seen := program.value_of(node)) and _worth_replacing(program, node):
            for code in _forms(seen)[: 2 if assigned or files_read(program, node) else 1]:
                yield Edit({node: expression(code)})


def assigned_stand_ins(program: Program) -> Iterator[Edit]:
    """Give a variable a constant of its shape, in place of its computation."""
    return _stand_ins(program, assigned=True)


def inner_stand_ins(program: Program) -> Iterator[Edit]:
    """The same for each part of an expression."""
    return _stand_ins(program, assigned=False)


def real_data(program: Program) -> Iterator[Edit]:
    """Write in the fewest real values that spare a file, where only those keep the bug."""
    reads = files_read(program, program.tree)
    seen = [(node, program.value_of(node)) for node in program.nodes if reads]
    exact = [(value.exact, node) for node, value in seen if value and value.exact]
    for code, node in sorted(exact, key=lambda each: len(each[0])):
        if files_read(program, program.edited(changes := {node: expression(code)})) < reads:
            yield Edit(changes, holds_data=True)
