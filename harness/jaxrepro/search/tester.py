"""Say whether a build has a known symptom, with as many runs as luck requires."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from jaxrepro.run.job import Installation, Job
from jaxrepro.run.record import Record
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Oracle, records_or_raise
from jaxrepro.search.search import Search
from jaxrepro.search.stats.passes import DEFAULT_CONFIDENCE, allowed_risk, passes_needed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.quota import Confirm, Repeat

T = TypeVar("T")


class _BothEnds(Repeat[Reading]):
    """A failure of the good end counts only if it is no doing of the runs beside it."""

    confirms_alone = True

    def rests_on(self) -> list[int]:
        return [1] if set(self.readings[1]) - {Reading.GOOD} else []


def _first_not_good(readings: Sequence[Reading]) -> Reading:
    return next((each for each in readings if each is not Reading.GOOD), Reading.GOOD)


@dataclass
class Tester:
    """Runs one job on other builds. It takes no build for good without the passes to show it."""

    driver: Driver
    job: Job
    oracle: Oracle[Reading]
    # The failures and the passes on bad builds. None for a symptom that shows in every run.
    rate: tuple[int, int] | None = None
    confidence: float = DEFAULT_CONFIDENCE
    _readings: dict[str, list[Reading]] = field(default_factory=dict)  # by the job's key
    _ends: dict[str, tuple[Job, Reading]] = field(default_factory=dict)

    def note_end(self, build: Installation, end: Job, seen_as: Reading) -> None:
        """Say that a build has already run under another name, as one end of the search."""
        self._ends[self.job.on(build).key] = end, seen_as

    def side_of(self, build: Installation, *, surely: bool = True) -> Reading:
        """Run the build until it has the symptom or has passed often enough. Earlier runs count.

        Without `surely`, one pass is enough for a symptom that has shown in every run so far.
        """
        job, rate = self.job.on(build), self._rate_now()
        if (key := job.key) in self._ends:
            end, seen_as = self._ends[key]
            # Only a pass can have been luck.
            if rate is None or not surely or seen_as is Reading.BAD:
                return _first_not_good(self._readings.get(key, [seen_as]))
            job = self.job.with_overrides(carried=end.overrides.carried).on(end.installation)
        passes = 1
        if rate and (surely or rate[1]):
            passes = passes_needed(rate, allowed_risk(self.confidence))
            # A lucky pass steers the search to itself, so the first one proves nothing.
            passes += surely and key not in self._ends
        self.driver.run(search := Search([job], self.oracle, Confirm(lambda: passes)))
        self._readings[key] = search.strategy.readings[0]
        return _first_not_good(self._readings[key])

    def settle(self, search: Callable[[], T], rests_on: Callable[[T], Iterable[Installation]]) -> T:
        """Search again for as long as a pass that the answer rests on turns out to be luck."""
        while True:
            builds = list(rests_on(found := search()))
            if all(self.side_of(each, surely=False) is self.side_of(each) for each in builds):
                return found

    def _rate_now(self) -> tuple[int, int] | None:
        """Add what each build that failed has told of how often it fails."""
        if self.rate is None:
            return None
        seen = [each for found in self._readings.values() if Reading.BAD in found for each in found]
        return self.rate[0] + seen.count(Reading.BAD), self.rate[1] + seen.count(Reading.GOOD)

    def both_ends(self, other: Job) -> tuple[list[Record], list[Record]]:
        """Give the runs of the job, which has failed, and of another that should be good.

        The other runs until it fails too, or luck is ruled out. The job runs on for as long as
        knowing its rate better spares runs of the other.
        """

        def totals(readings: list[list[Reading]]) -> list[int]:
            own, others = readings
            if others.count(Reading.GOOD) < len(others):
                return [0, 0]
            failures, passes = own.count(Reading.BAD), own.count(Reading.GOOD)
            miss = allowed_risk(self.confidence)
            needed, then = (passes_needed((failures + more, passes), miss) for more in (0, 1))
            spares_runs = (needed - max(then, len(others))) * failures > len(own)
            return [len(own) + 1, 0] if spares_runs else [0, needed]

        search = Search([self.job, other], self.oracle, _BothEnds(totals))
        self.driver.run(search)
        return records_or_raise(search.results[0]), records_or_raise(search.results[1])
