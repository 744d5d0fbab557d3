"""Time both sides of several programs in turns, and spend further pairs where there is doubt."""

from collections.abc import Callable, Sequence

from jaxrepro.search.stats.paired import Estimate, Pairs, estimates
from jaxrepro.search.stats.stopping import LEAST_DEGREES
from jaxrepro.search.strategies.quota import Quota

FIRST_PAIRS = 2
Numbers = dict[str, float] | None  # of one run by name, or None if it did not pass


class UntilSure(Quota[Numbers]):
    """Candidates 2k and 2k + 1 are the two sides of program k."""

    def __init__(self, programs: int, has_time: Callable[[], bool] = lambda: True) -> None:
        """`has_time` limits only the pairs beyond the fewest that can give a verdict."""
        super().__init__([(2 * k, 2 * k + 1) for k in range(programs)])
        self._has_time = has_time

    def start(self, readings: Sequence[Sequence[Numbers]]) -> None:
        super().start(readings)
        self._found: dict[tuple[int, str], tuple[Pairs, Estimate]] | None = None

    def tell(self, candidate: int, reading: Numbers) -> None:
        super().tell(candidate, reading)
        self._found = None

    def _pairs_of(self, program: int) -> dict[str, Pairs]:
        """Pair up a program's timings.

        One that has failed has none: a fast wrong answer is no timing.
        """
        sides = self.readings[2 * program : 2 * program + 2]
        if any(None in side for side in sides) or (count := min(map(len, sides))) < FIRST_PAIRS:
            return {}
        before, after = ([each or {} for each in side[:count]] for side in sides)
        return {
            name: Pairs(name, [each[name] for each in before], [each[name] for each in after])
            for name in before[0]
            if all(each.get(name, 0) > 0 for each in (*before, *after))
        }

    def result(self) -> dict[tuple[int, str], tuple[Pairs, Estimate]]:
        """Give the pairs and the estimate of each number, by program and by the number's name."""
        if self._found is None:
            programs = range(len(self.readings) // 2)
            pairs = {(k, name): each for k in programs for name, each in self._pairs_of(k).items()}
            judged = zip(pairs.values(), estimates(list(pairs.values())), strict=True)
            self._found = dict(zip(pairs, judged, strict=True))
        return self._found

    def _most_promising(self) -> int | None:
        """The program of the doubted timing that looks most like a change, for the pairs spent."""
        has_time = self._has_time()
        promise = {
            (program, name): (0.5 + abs(found.ratio.log_mean) / (found.ratio.log_error or 1e-9))
            / len(pairs.before)
            for (program, name), (pairs, found) in self.result().items()
            if found.wants_more and (has_time or found.ratio.degrees < LEAST_DEGREES)
        }
        return max(promise, key=promise.__getitem__)[0] if promise else None

    def wanted(self) -> list[int]:
        counts = list(map(len, self.readings))
        totals = [max(FIRST_PAIRS, count, counts[i ^ 1]) for i, count in enumerate(counts)]
        if totals == counts and (k := self._most_promising()) is not None:
            totals[2 * k] = totals[2 * k + 1] = totals[2 * k] + 1
        return totals
