"""Run mixtures: once while searching, and as often as luck requires where the answer rests."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

from jaxrepro.culprits.culprit import Direction
from jaxrepro.releases.table import Build
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.smallest import Turn
from jaxrepro.search.tester import BuildTester

T = TypeVar("T")


@dataclass
class Judge:
    tester: BuildTester
    direction: Direction
    _readings: dict[str, list[Reading]] = field(default_factory=dict)
    _assumed: dict[str, Turn] = field(default_factory=dict)

    def _key(self, build: Build) -> str:
        return replace(self.tester.job, installation=build).key

    def assume(self, build: Build, turn: Turn) -> None:
        """For one that has run under another name."""
        self._assumed[self._key(build)] = turn

    def _tester_now(self) -> BuildTester:
        """Each mixture that failed tells more of how often it fails."""
        if (rate := self.tester.rate) is None:
            return self.tester
        seen = [each for found in self._readings.values() if Reading.BAD in found for each in found]
        more = seen.count(Reading.BAD), seen.count(Reading.GOOD)
        return replace(self.tester, rate=(rate[0] + more[0], rate[1] + more[1]))

    def turn_of(self, build: Build, *, surely: bool = False) -> Turn:
        if (key := self._key(build)) in self._assumed:
            return self._assumed[key]
        tester = self._tester_now()
        is_flaky = bool(tester.rate and tester.rate[1])
        strategy = tester.search_of(
            build, tester.passes_needed if surely or is_flaky else 1
        ).strategy
        self._readings[key], side = strategy.readings[0], strategy.result()[0]
        if side not in (Reading.GOOD, Reading.BAD):
            return Turn.UNKNOWN
        return Turn.AFTER if (side is Reading.BAD) == (self.direction == "broke") else Turn.BEFORE

    def settle(self, search: Callable[[], T], rests_on: Callable[[T], Iterable[Build]]) -> T:
        """Search again for as long as a pass that the answer rests on turns out to be luck."""
        while True:
            builds = list(rests_on(found := search()))
            if all(self.turn_of(each) is self.turn_of(each, surely=True) for each in builds):
                return found
