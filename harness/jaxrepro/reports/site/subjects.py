"""A subject is one script with all its rows: a bug, a timing, or a program of the user's."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from packaging.version import Version

from jaxrepro.corpus.facts import Facts
from jaxrepro.corpus.source import docstring_of
from jaxrepro.history.matrix import Matrix, Row
from jaxrepro.releases.table import ReleaseTable
from jaxrepro.runner.record import NO_JAX

T = TypeVar("T")


@dataclass(frozen=True)
class Subject:
    name: str
    rows: list[Row]

    @property
    def facts(self) -> Facts:
        return self.rows[0].target.facts if self.rows[0].target else Facts()

    @property
    def source(self) -> str:
        return (self.rows[0].target and self.rows[0].target.source) or ""

    @property
    def kind(self) -> str:
        return "timing" if self.rows[0].is_timing else "bug" if self.rows[0].target else "own"

    @cached_property
    def paragraphs(self) -> list[str]:
        text = docstring_of(self.source) if self.source else ""
        return [" ".join(each.split()) for each in text.split("\n\n") if each]

    @cached_property
    def labels(self) -> list[str]:
        """One for each row. Two scripts of the user's can share a name."""
        counts = Counter(row.label for row in self.rows)
        return [row.label + f" ({row.recipe[:6]})" * (counts[row.label] > 1) for row in self.rows]


def subjects_of(matrix: Matrix) -> list[Subject]:
    """The user's own come first."""
    rows = defaultdict[str, list[Row]](list)
    for row in matrix.rows:
        rows[row.repro].append(row)
    return sorted((Subject(*each) for each in rows.items()), key=lambda each: each.kind != "own")


def versions_of(matrix: Matrix, table: ReleaseTable) -> list[str]:
    ran = {release for row in matrix.rows for release in row.cells} - {NO_JAX}
    return sorted(ran | {release.version for release in table.releases}, key=Version)


class Numbered(Generic[T]):
    """Gives equal values one number, so that the page gets each value once."""

    def __init__(self) -> None:
        self._numbers: dict[T, int] = {}

    def __call__(self, value: T) -> int:
        return self._numbers.setdefault(value, len(self._numbers))

    @property
    def values(self) -> list[T]:
        return list(self._numbers)
