"""After an edit, take out what can no longer work, and what nothing needs any more."""

import ast
import builtins
from collections.abc import Callable, Collection, Iterator

from jaxrepro.reduce.rewriting.names import (
    bound_by,
    bound_in,
    declared_outer,
    is_read,
    name_from,
    outer_names,
    parameters_of,
)
from jaxrepro.reduce.rewriting.trees import (
    Assignment,
    Definition,
    Function,
    Import,
    all_statements,
    inner_statements,
    own_parts,
    rewritten,
    statements,
    with_fields,
)

Spared = Callable[[ast.AST], bool]
_ALWAYS_BOUND = {*dir(builtins), "__file__", "__class__"}
# What edits may bring into a program that did not import it.
_IMPORTS = {
    "argparse": "import argparse",
    "jax": "import jax",
    "jnp": "import jax.numpy as jnp",
    "np": "import numpy as np",
    "pathlib": "import pathlib",
}


def _read_by(statement: ast.stmt, *, at_once: bool = False) -> set[str]:
    """Give the names that a statement reads.

    With `at_once`, not what its functions read when they are called.
    """
    is_whole = isinstance(statement, Definition) and not at_once
    parts = [statement] if is_whole else list(own_parts(statement))
    later = {
        name
        for part in parts * at_once
        for node in ast.walk(part)
        if isinstance(node, ast.Lambda)
        for name in ast.walk(node.body)
    }
    counts_stores = is_whole or isinstance(statement, ast.AugAssign)
    return {n.id for n in outer_names(parts) if (counts_stores or is_read(n)) and n not in later}


def unbound_uses(scope: ast.AST, around: Collection[str] = ()) -> Iterator[tuple[ast.stmt, str]]:
    """Give each statement that reads a name before anything has bound it, with that name."""
    own = bound_in(scope)
    if isinstance(scope, ast.Module):
        declared = (s for s in all_statements(scope) if isinstance(s, ast.Global))
        around = _ALWAYS_BOUND.union(*(statement.names for statement in declared))
    is_function = isinstance(scope, Function)
    so_far = set(around) - own if is_function else set(around)
    so_far |= {each.arg for each in parameters_of(scope)} if isinstance(scope, Function) else set()
    everything = {*around, *own}
    for statement in all_statements(scope, into_definitions=False):
        lacking = _read_by(statement, at_once=True) - so_far
        if isinstance(statement, Definition):
            yield from unbound_uses(statement, everything)
        else:
            lacking |= _read_by(statement) - everything
        yield from ((statement, name) for name in lacking)
        so_far |= bound_by(statement)


def with_imports(tree: ast.Module, lines: Collection[str]) -> ast.Module:
    """Add imports after the first import of jax, since variables may have to be set before that."""
    imports = [at for at, statement in enumerate(tree.body) if isinstance(statement, Import)]
    of_jax = [at for at in imports if "jax" in ast.unparse(tree.body[at])]
    place = (of_jax or imports[::-1] or [-1])[0] + 1
    added = statements("\n".join(sorted(lines)))
    return with_fields(tree, body=[*tree.body[:place], *added, *tree.body[place:]])


def without_unbound(tree: ast.Module, excused: Collection[str] = ()) -> ast.Module:
    """Take out the statements that read an unbound name.

    `excused` are names that only seem unbound, as after `import *`.
    """
    while found := [(s, name) for s, name in unbound_uses(tree) if name not in excused]:
        if lacking := {name for _, name in found if name in _IMPORTS} - bound_in(tree):
            tree = with_imports(tree, [_IMPORTS[name] for name in lacking])
        else:
            tree = rewritten(tree, {statement: [] for statement, _ in found})
    return tree


def _only_binds(statement: ast.stmt) -> bool:
    if isinstance(statement, Assignment):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        inside = (node for target in targets for node in ast.walk(target))
        return not any(isinstance(node, ast.Attribute | ast.Subscript) for node in inside)
    return isinstance(statement, Definition | Import) and "*" not in bound_by(statement)


def _does_nothing(statement: ast.stmt) -> bool:
    is_empty = all(isinstance(each, ast.Pass) for each in inner_statements(statement))
    if isinstance(statement, ast.If | ast.For | ast.With | ast.Try):
        return is_empty
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant | ast.Name)
    )


def unneeded(tree: ast.Module, is_spared: Spared) -> dict[ast.AST, list[ast.AST]]:
    """The statements, and the names in imports, that nothing with an effect leads to."""
    found: dict[ast.AST, list[ast.AST]] = {}
    for scope in (tree, *(s for s in all_statements(tree) if isinstance(s, Function))):
        own = list(all_statements(scope, into_definitions=False))
        idle = {s: bound_by(s) for s in own if _only_binds(s) and not is_spared(s)}
        live = declared_outer(scope)
        due = [s for s in own if s not in idle]
        while True:
            live = live.union(*map(_read_by, due))
            if not (due := [s for s, names in idle.items() if names & live]):
                break
            idle = {s: names for s, names in idle.items() if s not in due}
        found |= {statement: [] for statement in idle}
        for statement in own:
            if isinstance(statement, Import) and _only_binds(statement):
                names = () if is_spared(statement) else statement.names
                found |= {alias: [] for alias in names if name_from(alias) not in live}
    for block in (tree, *all_statements(tree)):
        has_several = len(getattr(block, "body", ())) > 1
        found |= {
            s: []
            for s in inner_statements(block)
            if _does_nothing(s)
            and not is_spared(s)
            and (not isinstance(s, ast.Pass) or (has_several and s in getattr(block, "body", ())))
        }
    return found


def tidied(tree: ast.Module, is_spared: Spared) -> ast.Module:
    while changes := unneeded(tree, is_spared):
        tree = rewritten(tree, changes)
    return tree
