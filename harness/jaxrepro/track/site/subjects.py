"""A subject is one script with all its rows: a bug, a timing, or a program of the user's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from packaging.version import Version

from jaxrepro.diagnose.known_bugs.seen_cures import SeenCures
from jaxrepro.envs.releases.table import ReleaseTable
from jaxrepro.programs.facts import Config, Facts
from jaxrepro.programs.source import docstring_of
from jaxrepro.run.record import NO_JAX
from jaxrepro.track.history.matrix import Matrix, Row
from jaxrepro.track.site.cells import UNTESTED, mark_of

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

    def untested(self, versions: Sequence[str]) -> list[str]:
        """List the releases of which a bug's main cases say nothing."""
        main = [row for row in self.rows if row.config in self.facts.main_cases and not row.variant]
        if not (self.kind == "bug" and self.facts.uses_jax):
            return []
        return [v for v in versions if all(mark_of(row, v).outcome in UNTESTED for row in main)]

    @cached_property
    def _cures(self) -> SeenCures | None:
        return SeenCures(self.rows[0].target) if self.rows[0].target else None

    def workarounds(self, versions: Sequence[str]) -> list[tuple[Config, list[str]]]:
        """Give each workaround that was seen to work, with the bad releases on which it was."""
        if self._cures is None:
            return []
        if not self.facts.uses_jax:
            return [(config, []) for config in self._cures.on(None)]
        seen = {v: self._cures.on(v) for v in versions if self.facts.is_bad_on(v)}
        found = ((config, [v for v in seen if config in seen[v]]) for config in self.facts.configs)
        return [(config, releases) for config, releases in found if releases]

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
