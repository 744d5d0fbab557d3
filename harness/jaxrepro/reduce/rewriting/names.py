"""Which names a piece of code binds, and which it takes from the scope around it."""

import ast
from collections.abc import Iterable, Iterator, Mapping

from jaxrepro.reduce.rewriting.trees import (
    Changes,
    Definition,
    Function,
    Import,
    all_statements,
    own_parts,
    with_fields,
)

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def parameters_of(function: Function | ast.Lambda) -> list[ast.arg]:
    given = function.args
    starred = filter(None, (given.vararg, given.kwarg))
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *starred]


def name_from(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _stored_in(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
        yield node.name
    for child in () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
        if not (isinstance(node, ast.comprehension) and child is node.target):
            yield from _stored_in(child)


def bound_by(statement: ast.stmt) -> set[str]:
    """Give the names that the statement itself binds, and not those in its blocks."""
    if isinstance(statement, Definition):
        return {statement.name}
    if isinstance(statement, Import):
        return set(map(name_from, statement.names))
    caught = {handler.name for handler in getattr(statement, "handlers", ()) if handler.name}
    return caught.union(*map(_stored_in, own_parts(statement)))


def declared_outer(scope: ast.AST) -> set[str]:
    own = all_statements(scope, into_definitions=False)
    return {name for s in own if isinstance(s, ast.Global | ast.Nonlocal) for name in s.names}


def bound_in(scope: ast.AST) -> set[str]:
    names = set[str]().union(*map(bound_by, all_statements(scope, into_definitions=False)))
    if isinstance(scope, Function | ast.Lambda):
        names |= {parameter.arg for parameter in parameters_of(scope)}
    return names - declared_outer(scope)


def outer_names(nodes: Iterable[ast.AST], hidden: Iterable[str] = ()) -> list[ast.Name]:
    """The names in the nodes that belong to the scope in which those stand, or to one around it."""
    found: list[ast.Name] = []

    def visit(node: ast.AST, hidden: frozenset[str]) -> None:
        if isinstance(node, ast.Name):
            found.extend([node] * (node.id not in hidden))
        elif isinstance(node, Definition | ast.Lambda):
            inside = hidden | bound_in(node)
            for child in ast.iter_child_nodes(node):
                is_a_method = isinstance(node, ast.ClassDef) and isinstance(child, Function)
                is_body = isinstance(child, ast.stmt) or child is node.body
                visit(child, inside if is_body and not is_a_method else hidden)
        elif isinstance(node, Comprehension):
            first = node.generators[0]
            inside = hidden.union(*(_stored_in(each.target) for each in node.generators))
            visit(first.iter, hidden)
            for child in (*ast.iter_child_nodes(node), first.target, *first.ifs):
                if child is not first:
                    visit(child, inside)
        else:
            for child in ast.iter_child_nodes(node):
                visit(child, hidden)

    for node in nodes:
        visit(node, frozenset(hidden))
    return found


def is_read(name: ast.Name) -> bool:
    return not isinstance(name.ctx, ast.Store)


def renaming(body: list[ast.stmt], new_names: Mapping[str, str]) -> Changes:
    """The changes that give names of this scope new ones."""
    changes: dict[ast.AST, ast.AST] = {
        name: ast.Name(new_names[name.id], name.ctx)
        for name in outer_names(body)
        if name.id in new_names
    }
    scope = ast.Module(body, [])
    for statement in all_statements(scope, into_definitions=False):
        if isinstance(statement, Definition) and statement.name in new_names:
            changes[statement] = with_fields(statement, name=new_names[statement.name])
        for alias in statement.names if isinstance(statement, Import) else ():
            if name_from(alias) in new_names and (alias.asname or "." not in alias.name):
                changes[alias] = ast.alias(alias.name, new_names[name_from(alias)])
    for statement in all_statements(scope):
        if isinstance(statement, ast.Global | ast.Nonlocal):
            names = [new_names.get(name, name) for name in statement.names]
            changes[statement] = with_fields(statement, names=names)
    return changes


def unused_name(wanted: str, taken: set[str]) -> str:
    numbered = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (wanted, *numbered) if name not in taken)
