"""What a search among packages found."""

from dataclasses import dataclass, field
from typing import Literal, Self

from packaging.utils import canonicalize_version
from packaging.version import Version

from jaxrepro.envs.releases.table import Build
from jaxrepro.search.strategies.base import Reading

Direction = Literal["broke", "fixed"]


def side_after(direction: Direction) -> Reading:
    return Reading.BAD if direction == "broke" else Reading.GOOD


@dataclass(frozen=True)
class PackageChange:
    package: str  # or "python"
    before: str | None  # None if it was not installed
    after: str | None
    direction: Direction
    gap: tuple[str, ...] = ()  # versions between the two that could not be tested
    builds: tuple[Build, Build] | None = None  # the two environments that show it
    dropped_by: str | None = None  # of one that is gone: the package that required it, and how new
    stopped_by: BaseException | None = None  # one of STOPS, if it ended the search of its versions
    has_untried: bool = False  # in its gap

    @property
    def is_jax(self) -> bool:
        return self.package in ("jax", "jaxlib")

    @property
    def constraint(self) -> str | None:
        """The requirement that stays on the good side. None can say that a package must go."""
        good, bad = (self.before, self.after)[:: 1 if self.direction == "broke" else -1]
        if good is None or bad is None:
            return good and self.package
        if Version(good) == Version(bad):  # from two sources
            return None
        if Version(good) > Version(bad):
            return f"{self.package}>={good}"
        if self.gap:
            return f"{self.package}<={good}"
        return f"{self.package}<{bad if self.is_jax else canonicalize_version(bad)}"


@dataclass
class Culprits:
    changes: list[PackageChange] = field(default_factory=list)  # with none, it could not tell
    notes: list[str] = field(default_factory=list)

    def whole(self) -> Self:
        """Give it, or raise what cut it short."""
        for why in filter(None, (change.stopped_by for change in self.changes)):
            raise why
        return self
