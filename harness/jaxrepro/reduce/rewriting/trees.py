"""Build syntax trees, walk them, and copy them with changes."""

import ast
import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

N = TypeVar("N", bound=ast.AST)
# What takes the place of each node. A statement can give way to several, and a list's item to none.
Changes = Mapping[ast.AST, ast.AST | Sequence[ast.AST]]
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign
_BLOCKS = ast.stmt | ast.ExceptHandler | ast.match_case
# Python makes one object of each of these for all trees.
_SHARED = ast.expr_context | ast.operator | ast.boolop | ast.unaryop | ast.cmpop
_STATEMENT_WEIGHT = 3  # so that fewer lines count for more than shorter ones


def statements(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def expression(text: str, **parts: ast.expr) -> ast.expr:
    """Parse an expression, in which each name that is one of `parts` stands for that node."""
    tree = ast.parse(text, mode="eval").body
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in parts)
    return rewritten(tree, {name: parts[name.id] for name in names}, keep_replacements=True)


def assignment(target: str | ast.expr, value: ast.expr) -> ast.Assign:
    place = ast.Name(target, ast.Store()) if isinstance(target, str) else target
    return ast.Assign([place], value, lineno=0)


def with_fields(node: N, **fields: Any) -> N:
    """Copy a node but share its children, so that other changes still reach them."""
    vars(twin := copy.copy(node)).update(fields)
    return twin


def rewritten(tree: N, changes: Changes, *, keep_replacements: bool = False) -> N:
    """Copy a tree with the changes made, also inside what they put in. No block is left empty."""
    entered: set[ast.AST] = set()  # a replacement may hold the node that it replaces

    def copies(node: Any) -> list[Any]:
        if not isinstance(node, ast.AST) or isinstance(node, _SHARED):
            return [node]
        if node in changes and node not in entered:
            parts = [new] if isinstance(new := changes[node], ast.AST) else list(new)
            entered.add(node)
            made = parts if keep_replacements else [c for part in parts for c in copies(part)]
            entered.remove(node)
            return made
        twin = type(node).__new__(type(node))
        fields = vars(twin)
        fields.update(vars(node))
        for name in node._fields:
            if isinstance(old := fields.get(name), list):
                fields[name] = [made for each in old for made in copies(each)]
                if old and not fields[name] and name in ("body", "finalbody"):
                    fields[name] = [] if isinstance(node, ast.Module) else [ast.Pass()]
            elif isinstance(old, ast.AST):
                fields[name] = next(iter(copies(old)), None)
        return [twin]

    result: N = copies(tree)[0]
    return result


def inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Give the statements that stand directly in the node's blocks."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, _BLOCKS):
            yield from inner_statements(child)


def all_statements(node: ast.AST, *, into_definitions: bool = True) -> Iterator[ast.stmt]:
    """Give every statement under the node, in the order of the text."""
    for statement in inner_statements(node):
        yield statement
        if into_definitions or not isinstance(statement, Definition):
            yield from all_statements(statement, into_definitions=into_definitions)


def own_parts(node: ast.AST) -> Iterator[ast.AST]:
    """Give a statement's children, but for the statements in its blocks."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from own_parts(child)
        elif not isinstance(child, ast.stmt):
            yield child


def statement_at(tree: ast.Module, line: int) -> ast.stmt | None:
    holding = [s for s in all_statements(tree) if s.lineno <= line <= (s.end_lineno or 0)]
    return holding[-1] if holding else None


def last_name(node: ast.AST) -> str:
    """Give the last name in an expression: `jit` for `jit`, `jax.jit` and `jax.jit(f)`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def is_main_guard(node: ast.AST) -> bool:
    guards = "__name__ == '__main__'", "'__main__' == __name__"
    return isinstance(node, ast.If) and ast.unparse(node.test) in guards


def nodes_of(tree: ast.AST) -> list[ast.AST]:
    return [node for node in ast.walk(tree) if not isinstance(node, _SHARED)]


def weight(tree: ast.AST) -> int:
    return sum(_STATEMENT_WEIGHT if isinstance(node, ast.stmt) else 1 for node in nodes_of(tree))


def bulk_of_constants(tree: ast.AST) -> float:
    """Lower for smaller whole numbers and shorter texts."""
    values = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return sum(
        math.log1p(abs(value)) if isinstance(value, int) else sum(repr(value).encode()) / 1000
        for value in values
    )
