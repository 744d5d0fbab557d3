"""Put functions and variables where they are used, and drop unused parameters."""

import ast
from collections.abc import Iterator

from jaxrepro.reduce.rewriting.names import (
    Comprehension,
    bound_in,
    is_read,
    outer_names,
    renaming,
    unused_name,
)
from jaxrepro.reduce.rewriting.program import Edit, Program
from jaxrepro.reduce.rewriting.trees import (
    Changes,
    Definition,
    all_statements,
    assignment,
    with_fields,
)

MAX_LINE = 90  # characters; a longer line reads worse than the two that it replaces
_CANNOT_MOVE = ast.Yield | ast.YieldFrom | ast.Await | ast.Global | ast.Nonlocal


def _mentions(scope: ast.Module | Definition, name: str) -> list[ast.Name]:
    return [each for each in outer_names(scope.body) if each.id == name]


def _arguments(function: ast.FunctionDef, call: ast.Call) -> dict[str, ast.expr] | None:
    """Give the call's argument for each parameter. None if stars make that unclear."""
    takes = function.args
    is_starred = any(isinstance(each, ast.Starred) for each in call.args)
    if takes.vararg or takes.kwarg or is_starred or not all(k.arg for k in call.keywords):
        return None
    names = [each.arg for each in (*takes.posonlyargs, *takes.args)]
    given = dict(zip(names[::-1], takes.defaults[::-1], strict=False))
    given |= {k.arg: v for k, v in zip(takes.kwonlyargs, takes.kw_defaults, strict=True) if v}
    given |= dict(zip(names, call.args, strict=False))
    return given | {keyword.arg or "": keyword.value for keyword in call.keywords}


def _in_place(program: Program, function: ast.FunctionDef, call: ast.Call) -> Changes | None:
    *body, last = function.body
    own = list(all_statements(function, into_definitions=False))
    returns_early = any(isinstance(s, ast.Return) and s is not last for s in own)
    is_bound_to_it = any(isinstance(node, _CANNOT_MOVE) for node in ast.walk(function))
    if (given := _arguments(function, call)) is None or returns_early or is_bound_to_it:
        return None
    result = (isinstance(last, ast.Return) and last.value) or ast.Constant(None)
    body += [] if isinstance(last, ast.Return) else [last]
    if not body:
        uses = (name for name in outer_names([result]) if name.id in given)
        return {function: [], call: result, **{name: given[name.id] for name in uses}}
    statement = program.statement_of(call)
    between = _up_to(program, call, statement)
    if any(isinstance(node, ast.Lambda | Comprehension) for node in between):
        return None
    same = {name for name, value in given.items() if getattr(value, "id", None) == name}
    taken = {name.id for name in outer_names(program.scope_of(call).body)}
    taken |= bound_in(program.scope_of(call))
    new = {name: unused_name(name, taken) for name in (bound_in(function) & taken) - same}
    start = [assignment(new.get(n, n), value) for n, value in given.items() if n not in same]
    moved: Changes = {function: [], statement: [*start, *body, statement], call: result}
    return {**renaming(function.body, new), **moved}


def _up_to(program: Program, node: ast.AST, statement: ast.stmt) -> list[ast.AST]:
    around = list(program.around(node))
    return around[: around.index(statement)]


def inlined_functions(program: Program) -> Iterator[Edit]:
    """Inline the functions that are called in one place."""
    for function in program.statements:
        if isinstance(function, ast.FunctionDef) and not function.decorator_list:
            uses = _mentions(program.scope_of(function), function.name)
            call = program.parents[uses[0]] if len(uses) == 1 else None
            if isinstance(call, ast.Call) and call.func is uses[0]:
                is_recursive = function in program.around(call)
                if not is_recursive and (changes := _in_place(program, function, call)):
                    yield Edit(changes)


def freed_methods(program: Program) -> Iterator[Edit]:
    """Turn a method that does not use its object into a function."""
    for method in (each for each in program.statements if isinstance(each, ast.FunctionDef)):
        owner, takes = program.parents[method], method.args.args
        if not isinstance(owner, ast.ClassDef) or method.decorator_list or not takes:
            continue
        uses = [n for n in program.nodes if isinstance(n, ast.Attribute) and n.attr == method.name]
        needs_it = any(name.id == takes[0].arg for name in outer_names(method.body))
        if uses and not needs_it and method.name not in bound_in(program.tree):
            function = with_fields(method, args=with_fields(method.args, args=takes[1:]))
            named: Changes = {use: ast.Name(method.name, ast.Load()) for use in uses}
            yield Edit({**named, method: [], owner: [owner, function]})


def _calls_through(program: Program, name: ast.Name) -> ast.Call | None:
    """The call of `f` in `f(x)` and in `jax.jit(f)(x)`."""
    node: ast.AST = name
    while isinstance(call := program.parents[node], ast.Call):
        if call.func is node:
            return call
        node = call
    return None


def unused_parameters(program: Program) -> Iterator[Edit]:
    for function in program.statements:
        scope = program.scope_of(function)
        if not isinstance(function, ast.FunctionDef) or isinstance(scope, ast.ClassDef):
            continue
        uses = _mentions(scope, function.name)
        calls = [call for name in uses if (call := _calls_through(program, name))]
        used, takes = {name.id for name in outer_names(function.body)}, function.args
        defaults = dict(zip(takes.args[::-1], takes.defaults[::-1], strict=False))
        for index, parameter in enumerate(takes.args):
            if parameter.arg not in used and (len(calls) == len(uses) or parameter in defaults):
                gone: list[ast.AST] = [parameter, *filter(None, [defaults.get(parameter)])]
                for call in calls:
                    gone += call.args[index : index + 1]
                    gone += [keyword for keyword in call.keywords if keyword.arg == parameter.arg]
                yield Edit({node: [] for node in gone})


def _split_assignment(node: ast.Assign) -> list[ast.Assign]:
    target, value = node.targets[0], node.value
    if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)):
        return []
    pairs = list(zip(target.elts, value.elts, strict=False))
    return [assignment(*pair) for pair in pairs] * (len(target.elts) == len(value.elts))


def inlined_variables(program: Program) -> Iterator[Edit]:
    """Inline the variables that are read once, or are only another name or a small constant."""
    for node in program.statements:
        if not isinstance(node, ast.Assign) or isinstance(program.scope_of(node), ast.ClassDef):
            continue
        if parts := _split_assignment(node):
            yield Edit({node: parts})
        if not isinstance(target := node.targets[0], ast.Name):
            continue
        mentions = _mentions(program.scope_of(node), target.id)
        reads = list(filter(is_read, mentions))
        if not reads or len(mentions) - len(reads) > 1:
            continue
        is_small = isinstance(node.value, ast.Name | ast.Constant)
        line = ast.unparse(program.statement_of(reads[0])).partition("\n")[0]
        fits = len(line) + len(ast.unparse(node.value)) - len(target.id) <= MAX_LINE
        stays_in_scope = program.scope_of(reads[0]) is program.scope_of(node)
        if is_small or (fits and stays_in_scope and not reads[1:]):
            yield Edit({node: [], **dict.fromkeys(reads, node.value)})
