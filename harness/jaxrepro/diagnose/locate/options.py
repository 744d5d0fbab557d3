"""How a search over builds is set up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from jaxrepro.diagnose.locate.answer import Answer, Status
from jaxrepro.envs.releases.checkout import Checkout
from jaxrepro.envs.releases.table import Build
from jaxrepro.search.search import Search
from jaxrepro.search.stats.passes import DEFAULT_CONFIDENCE


@dataclass(frozen=True)
class SearchOptions:
    confidence: float = DEFAULT_CONFIDENCE
    suspect: int | None = None  # the place of the build that is known to be bad
    hints: Sequence[tuple[str, bool]] = ()  # releases to try first, and whether each should fail
    thorough: bool = False  # it runs every build
    looks_below: bool = True  # for the package behind each change, and then for jax or XLA
    is_certain: bool = False  # a bad build fails in every run
    tells_jax_from_xla: bool = True
    clone: Checkout | None = None  # of jax, in which to go on to the commit


class BuildSearch(NamedTuple):
    search: Search[Any]
    answer: Callable[[Status | None], Answer]  # takes None once the search is finished


def hints_at(release: str | None, builds: Sequence[Build]) -> list[tuple[str, bool]]:
    """Give the builds on both sides of a release that is said to have broken something."""
    pairs = (pair for pair in pairwise(builds) if pair[1].version == release)
    return [hint for old, new in pairs for hint in ((old.version, False), (new.version, True))]
