"""A program that edits are proposed for, with what is known of its last run."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from jaxrepro.reduce.rewriting.tidy import tidied, unbound_uses, unneeded, without_unbound
from jaxrepro.reduce.rewriting.trees import (
    Changes,
    Definition,
    all_statements,
    nodes_of,
    rewritten,
    statement_at,
)

_NUMBER = "number"  # an attribute of each node, which its copies inherit


class Seen(NamedTuple):
    """The value of an expression in a run. The first three are code for it, or empty."""

    plain: str  # with arrays of ones
    varied: str  # with arrays of seeded random numbers
    exact: str
    is_steady: bool  # it had the same `plain` each time
    has_arrays: bool


@dataclass(frozen=True)
class Edit:
    changes: Changes
    holds_data: bool = False  # it writes the user's own numbers into the program
    is_a_cut: bool = False  # it cannot keep the bug if a line of the failure's stack goes with it

    def __or__(self, other: "Edit") -> "Edit":
        return Edit(
            {**self.changes, **other.changes},
            self.holds_data or other.holds_data,
            self.is_a_cut and other.is_a_cut,
        )

    @property
    def gist(self) -> str:
        """Equal for the same edit of an earlier form of the program."""
        sides = (
            (old, *([new] if isinstance(new, ast.AST) else new))
            for old, new in self.changes.items()
        )
        return "\n".join(ast.unparse(node) for side in sides for node in side)


def number_of(node: ast.AST) -> int | None:
    """Give the node's place among those of the `Program` that it comes from."""
    return vars(node).get(_NUMBER)


@dataclass
class Program:
    text: str
    failing_lines: tuple[int, ...] = ()  # those in the failure's stacks, the innermost first
    values: Mapping[int, Seen] = field(default_factory=dict)  # by a node's number
    reached: Mapping[int, int] = field(default_factory=dict)  # when each node was last begun
    readers: frozenset[str] = frozenset()  # the functions that opened a file of the user's

    def __post_init__(self) -> None:
        self.tree = ast.parse(self.text)
        self.nodes = nodes_of(self.tree)
        for number, node in enumerate(self.nodes):
            vars(node)[_NUMBER] = number

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(all_statements(self.tree))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold it, the nearest first."""
        while node in self.parents:
            yield (node := self.parents[node])

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(each for each in (node, *self.around(node)) if isinstance(each, ast.stmt))

    def scope_of(self, node: ast.AST) -> ast.Module | Definition:
        return next(n for n in self.around(node) if isinstance(n, ast.Module | Definition))

    def value_of(self, node: ast.AST) -> Seen | None:
        return self.values.get(number_of(node) or -1)

    def reached_at(self, node: ast.AST) -> int:
        """0 if it never ran."""
        return self.reached.get(number_of(node) or -1, 0)

    @cached_property
    def failing(self) -> list[ast.stmt]:
        return list(filter(None, (statement_at(self.tree, line) for line in self.failing_lines)))

    @cached_property
    def idle(self) -> list[ast.AST]:
        """What seems unneeded already. It may be there for its effect, so only an edit drops it."""
        return list(unneeded(self.tree, lambda node: False))

    @cached_property
    def _spared(self) -> set[int | None]:
        holding = (self.parents[n] if isinstance(n, ast.alias) else n for n in self.idle)
        return set(map(number_of, (*holding, *self.failing))) - {None}

    @cached_property
    def _excused(self) -> set[str]:
        return {name for _, name in unbound_uses(self.tree)}

    def what_is_gone(self, tree: ast.Module) -> Edit:
        """The statements that an edited tree lacks, so that no later edit must find them."""
        present = set(map(number_of, ast.walk(tree)))
        return Edit({each: [] for each in self.statements if number_of(each) not in present})

    def edited(self, changes: Changes) -> ast.Module:
        """Apply the changes, and leave no name unbound that the program had bound."""
        tree = without_unbound(rewritten(self.tree, changes), self._excused)
        return tidied(
            tree, lambda node: number_of(node) in self._spared and not _has_no_effect(node)
        )


def _has_no_effect(node: ast.AST) -> bool:
    is_a_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_a_bare_function = isinstance(node, ast.FunctionDef) and not node.decorator_list
    return isinstance(node, ast.Pass) or is_a_constant or is_a_bare_function
