"""From the readings so far to the next build to try. Pure: it runs nothing."""

import functools
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from jaxrepro.bisect.posterior import Edge, Posterior

# Before "it never fails": a short range is gone over again, in case the failure is flaky.
MIN_RUNS_FOR_NEVER = 20
# A posterior is right on average over rates. Stopping later keeps it right for each of them.
CAUTION = 2
FAILURES_FOR_A_RATE = 6
MAX_TRIES_OF_A_SUSPECT = 60


class Reading(Enum):
    GOOD = auto()
    BAD = auto()
    OTHER = auto()  # it failed in another way, skipped, or could not be installed


@dataclass(frozen=True)
class Tally:
    good: int = 0
    bad: int = 0
    other: int = 0

    @classmethod
    def of(cls, readings: Iterable[Reading]) -> "Tally":
        return functools.reduce(cls.plus, readings, cls())

    def plus(self, reading: Reading) -> "Tally":
        return Tally(
            self.good + (reading is Reading.GOOD),
            self.bad + (reading is Reading.BAD),
            self.other + (reading is Reading.OTHER),
        )

    @property
    def runs(self) -> int:
        return self.good + self.bad + self.other

    @property
    def testable(self) -> bool:
        """A build that only now and then fails in another way still counts."""
        return bool(self.bad) or self.other <= 2 * self.good


@functools.cache
def coarse_to_fine(count: int) -> tuple[int, ...]:
    """The newest, the oldest, the middle, the quarters, and so on."""
    order = list(dict.fromkeys((count - 1, 0)))
    spans = deque([(0, count - 1)])
    while spans:
        low, high = spans.popleft()
        if high - low > 1:
            order.append(middle := (low + high) // 2)
            spans += [(middle, high), (low, middle)]
    return tuple(order)


class Search:
    """The state after some readings. Make a new one for each step."""

    def __init__(
        self,
        tallies: Sequence[Tally],
        confidence: float,
        *,
        suspect: int | None = None,  # the build that the user says is bad
        try_all: bool = False,
    ) -> None:
        self.tallies = tallies
        self._confidence, self._suspect, self._try_all = confidence, suspect, try_all
        self.testable = [index for index, tally in enumerate(tallies) if tally.testable]
        counted = [tallies[index] for index in self.testable]
        self.posterior = (
            Posterior([tally.bad for tally in counted], [tally.good for tally in counted])
            if any(tally.bad for tally in counted)
            else None
        )

    def after(self, index: int, reading: Reading) -> "Search":
        tallies = list(self.tallies)
        tallies[index] = tallies[index].plus(reading)
        return Search(tallies, self._confidence, suspect=self._suspect, try_all=self._try_all)

    def edges(self) -> list[Edge]:
        """By index among all builds, so an edge spans the untestable ones inside it."""
        found = self.posterior.edges(self._confidence) if self.posterior else []
        return [
            replace(edge, before=self.testable[edge.before], after=self.testable[edge.after])
            for edge in found
        ]

    def likeliest_bad(self) -> set[int]:
        flags = self.posterior.likeliest_bad() if self.posterior else []
        return {index for index, bad in zip(self.testable, flags, strict=False) if bad}

    def likelier_reading(self, index: int) -> Reading:
        chance = self.posterior.prospects()[1][self.testable.index(index)] if self.posterior else 0
        return Reading.BAD if chance > 0.5 else Reading.GOOD

    def next_build(self, costs: Sequence[float]) -> int | None:
        """None once the answer is sure enough."""
        order = coarse_to_fine(len(self.tallies))
        untried = next((index for index in order if not self.tallies[index].runs), None)
        if self.posterior is None:
            return self._hunt(untried)
        # The ends of what can be tested, which move inwards past builds that cannot.
        for end in (self.testable[-1], self.testable[0]):
            if not self.tallies[end].runs:
                return end
        no_pass = not any(self.tallies[index].good for index in self.testable)
        if untried is not None and (no_pass or self._try_all):
            return untried
        if 1 - self.posterior.confidence <= (1 - self._confidence) / CAUTION:
            # "It fails everywhere" is said only of what was seen to.
            doubtful = (index for index in order if self.tallies[index].testable)
            unseen = next((index for index in doubtful if not self.tallies[index].bad), None)
            return None if not all(self.posterior.likeliest_bad()) else unseen
        bits = self.posterior.prospects()[0]
        worth = bits / [costs[index] for index in self.testable]
        return self._or_a_bad_build(self.testable[int(worth.argmax())], costs)

    def _or_a_bad_build(self, best: int, costs: Sequence[float]) -> int:
        """Knowing the rate pays off only over several runs, which looking one ahead cannot see."""
        failures = sum(tally.bad for tally in self.tallies)
        bad = [index for index, tally in enumerate(self.tallies) if tally.bad]
        on_bad = sum(self.tallies[index].runs for index in bad)
        if failures < FAILURES_FOR_A_RATE and self.tallies[best].good > 2 * on_bad:
            return min(bad, key=costs.__getitem__)
        return best

    def _hunt(self, untried: int | None) -> int | None:
        """Look for a first failure."""
        runs = sum(self.tallies[index].runs for index in self.testable)
        if self._suspect in self.testable:
            tries = self.tallies[self._suspect].runs
            if tries < MAX_TRIES_OF_A_SUSPECT and (untried is None or tries <= 3 * (runs - tries)):
                return self._suspect
        if untried is not None or runs >= MIN_RUNS_FOR_NEVER:
            return untried
        return min(reversed(self.testable), key=lambda i: self.tallies[i].runs, default=None)
