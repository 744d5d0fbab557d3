"""Find the steps in a number on an ordered axis.

Single measurements only screen. A step counts once fresh, interleaved pairs on the two candidates
beside it confirm it, so noise costs runs but does not make edges.
"""

import contextlib
import math
import statistics
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from jaxrepro.search.stats.ratios import SMALLEST_RATIO, Ratio
from jaxrepro.search.stats.stopping import MAX_PAIRS, MIN_PAIRS, State, StoppingRule
from jaxrepro.search.strategies.base import Strategy
from jaxrepro.search.strategies.edges import coarse_to_fine

PLAIN_RATIO = 3.0  # with a change this large in hand, the rest need not all be measured
COARSE_SCAN = 9
LOOKS = 10  # the test is repeated after each pair, and on several candidates
FLOOR_SHARE = 0.01


@dataclass(frozen=True)
class Threshold:
    ratio: float | None = None
    value: float | None = None


@dataclass(frozen=True)
class Step:
    before: int
    after: int
    ratio: Ratio
    confidence: float
    levels: tuple[float, float]


# Yields the candidates of one sitting, and is sent the value of each, or None if it gave none.
Plan = Generator[list[int], dict[int, float | None], None]


class Steps(Strategy[float | None]):
    """One sitting at a time, since each has the cores to itself anyway."""

    def __init__(
        self,
        confidence: float,
        threshold: Threshold,
        scan: int = COARSE_SCAN,
        floor: float = 0.0,
        paired: tuple[int, int] | None = None,
    ) -> None:
        """It first measures `scan` candidates, spread out. Values under `floor` count as equal.

        The earlier readings of the `paired` candidates were taken in turns.
        """
        self.threshold, self._scan, self._floor, self._paired = threshold, scan, floor, paired
        self.confidence = confidence
        self._sure = 1 - (1 - confidence) / LOOKS

    def start(self, readings: Sequence[Sequence[float | None]]) -> None:
        self.untestable, self._steps = set[int](), list[Step]()
        self._settled: set[tuple[int, int]] = set()
        self.samples = [[value for value in each if value is not None] for each in readings]
        self._plan = self._search()
        self._due, self._values = next(self._plan, []), dict[int, float | None]()

    def ask(self, count: int, pending: Sequence[int]) -> list[int]:
        return [] if pending else self._due[:1]

    def sitting_of(self, candidate: int) -> list[int]:
        return list(self._due)

    def tell(self, candidate: int, reading: float | None) -> None:
        if reading is not None:
            self.samples[candidate].append(reading)
        elif not self.samples[candidate]:
            self.untestable.add(candidate)
        if candidate in self._due:
            self._due.remove(candidate)
            self._values[candidate] = reading
            with contextlib.suppress(StopIteration):
                self._due = self._due or self._plan.send(self._values)

    def result(self) -> list[Step]:
        return sorted(self._steps, key=lambda step: step.before)

    def _search(self) -> Plan:
        order = coarse_to_fine(len(self.samples))
        while True:
            untried = next((index for index in order if self._is_untried(index)), None)
            if untried is not None and len(self._measured()) < self._scan:
                yield [untried]
            elif suspect := self._largest_suspect():
                yield from self._narrow(*suspect)
            elif untried is not None and not self._has_answer():
                yield [untried]
            else:
                return

    def level(self, index: int) -> float:
        """Noise mostly adds, so of two samples the lower one is the better guess."""
        return statistics.median_low(self.samples[index])

    def overall_ratio(self) -> float | None:
        """Give the ratio of the newest build to the oldest, unconfirmed."""
        measured = self._measured()
        return self._jump(measured[0], measured[-1]).value if len(measured) > 1 else None

    def least_ratio(self) -> float:
        """The smallest ratio worth reporting. It rises with the range's spread, so that a large
        step hides small ones."""
        if self.threshold.ratio:
            return self.threshold.ratio
        levels = [self._positive(self.level(index)) for index in self._measured()] or [1.0]
        return max(SMALLEST_RATIO, math.sqrt(math.sqrt(max(levels) / min(levels))))

    def _measured(self) -> list[int]:
        return [i for i, values in enumerate(self.samples) if values and i not in self.untestable]

    def _is_untried(self, index: int) -> bool:
        return not self.samples[index] and index not in self.untestable

    def _has_answer(self) -> bool:
        if self.threshold != Threshold():
            return bool(self._steps)
        return any(step.ratio.is_change(PLAIN_RATIO) for step in self._steps)

    def _positive(self, value: float) -> float:
        """Raise a value to a floor, since a leak's healthy value is about zero and has no ratio."""
        everything = [each for values in self.samples for each in values]
        if min(everything) > self._floor:
            return value
        return max(value, self._floor, FLOOR_SHARE * max(map(abs, everything)), 1e-300)

    def _jump(self, low: int, high: int) -> Ratio:
        return Ratio(math.log(self._positive(self.level(high)) / self._positive(self.level(low))))

    def _differ(self, low: int, high: int) -> bool:
        if (limit := self.threshold.value) is not None:
            return (self.level(low) > limit) != (self.level(high) > limit)
        return self._jump(low, high).is_change(self.least_ratio())

    def _largest_suspect(self) -> tuple[int, int] | None:
        pairs = [
            p for p in pairwise(self._measured()) if p not in self._settled and self._differ(*p)
        ]
        return max(pairs, key=lambda pair: abs(self._jump(*pair).log_mean), default=None)

    def _narrow(self, low: int, high: int) -> Plan:
        inside = [index for index in range(low + 1, high) if self._is_untried(index)]
        higher = max(low, high, key=self.level)
        if len(self.samples[higher]) == 1 and not self._jump(low, high).is_change(PLAIN_RATIO):
            if (yield [higher])[higher] is None:
                self.untestable.add(higher)
        elif inside:
            yield [inside[len(inside) // 2]]
        else:
            yield from self._confirm(low, high)
            self._settled.add((low, high))

    def _confirm(self, low: int, high: int) -> Plan:
        earlier = zip(self.samples[low], self.samples[high], strict=False)
        # The samples that singled out a plain change can be trusted to count towards it.
        is_plain = self._jump(low, high).is_change(PLAIN_RATIO)
        pairs = list(earlier)[: None if (low, high) == self._paired else is_plain]
        for turn in range(MAX_PAIRS):
            values = yield [high, low] if turn % 2 else [low, high]
            if (old := values[low]) is not None and (new := values[high]) is not None:
                pairs.append((old, new))
            if len(pairs) < MIN_PAIRS - is_plain:
                continue
            ratio = Ratio.of_pairs(*([self._positive(p[side]) for p in pairs] for side in (0, 1)))
            least = self.least_ratio() if self.threshold.value is None else 1.0
            rule = StoppingRule(least, self._sure, MIN_PAIRS + (-1 if is_plain else 1))
            if not self._differ(low, high):
                return
            if rule.state(ratio, len(pairs)) is State.MOVED:
                confidence = 1 - (1 - ratio.sureness(least)) * LOOKS
                levels = self.level(low), self.level(high)
                self._steps.append(Step(low, high, ratio, confidence, levels))
            if not rule.wants_more(ratio, len(pairs)):
                return
