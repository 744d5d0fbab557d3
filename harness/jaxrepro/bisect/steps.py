"""Find the steps in a number over an ordered row of builds. Pure: measuring is passed in.

Single measurements only screen. A step counts once fresh, interleaved pairs on the two builds
beside it confirm it, so noise costs runs but does not make edges.
"""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from jaxrepro.bisect.ratios import Ratio
from jaxrepro.bisect.search import coarse_to_fine

SMALLEST_RATIO = 1.25
PLAIN_RATIO = 3.0  # with a change this large in hand, the rest need not all be measured
COARSE_SCAN = 9
MIN_PAIRS, MAX_PAIRS = 4, 16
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


class StepSearch:
    def __init__(
        self,
        known: Sequence[Sequence[float]],
        measure: Callable[[int], float | None],
        confidence: float,
        threshold: Threshold,
        *,
        try_all: bool = False,
        floor: float = 0.0,
    ) -> None:
        """`known` holds each build's stored values. `measure` gives None if it has no value.
        Values under `floor` count as equal."""
        self.samples = [list(values) for values in known]
        self.untestable: set[int] = set()
        self.steps: list[Step] = []
        self._measure, self._threshold, self._try_all, self._floor = (
            measure,
            threshold,
            try_all,
            floor,
        )
        self._sure = 1 - (1 - confidence) / LOOKS
        self._settled: set[tuple[int, int]] = set()

    def run(self) -> None:
        order = coarse_to_fine(len(self.samples))
        while True:
            scanned = len(self._measured())
            untried = next((index for index in order if self._is_untried(index)), None)
            if untried is not None and (scanned < COARSE_SCAN or self._try_all):
                self._sample(untried)
            elif suspect := self._largest_suspect():
                self._narrow(*suspect)
            elif untried is not None and not self._has_answer():
                self._sample(untried)
            else:
                return

    def level(self, index: int) -> float:
        """Noise mostly adds, so of two samples the lower one is the better guess."""
        return statistics.median_low(self.samples[index])

    def overall_ratio(self) -> float | None:
        """Of the newest build to the oldest, unconfirmed."""
        measured = self._measured()
        return math.exp(self._jump(measured[0], measured[-1])) if len(measured) > 1 else None

    def least_ratio(self) -> float:
        """Beside a large change, small ones are clutter."""
        if self._threshold.ratio:
            return self._threshold.ratio
        levels = [self._positive(self.level(index)) for index in self._measured()] or [1.0]
        return max(SMALLEST_RATIO, math.sqrt(math.sqrt(max(levels) / min(levels))))

    def _measured(self) -> list[int]:
        return [i for i, values in enumerate(self.samples) if values and i not in self.untestable]

    def _is_untried(self, index: int) -> bool:
        return not self.samples[index] and index not in self.untestable

    def _has_answer(self) -> bool:
        if self._threshold != Threshold():
            return bool(self.steps)
        return any(abs(step.ratio.log_mean) >= math.log(PLAIN_RATIO) for step in self.steps)

    def _positive(self, value: float) -> float:
        """A leak's healthy value is about zero, which has no ratio to anything."""
        everything = [each for values in self.samples for each in values]
        if min(everything) > self._floor:
            return value
        return max(value, self._floor, FLOOR_SHARE * max(map(abs, everything)), 1e-300)

    def _jump(self, low: int, high: int) -> float:
        return math.log(self._positive(self.level(high)) / self._positive(self.level(low)))

    def _differ(self, low: int, high: int) -> bool:
        if (limit := self._threshold.value) is not None:
            return (self.level(low) > limit) != (self.level(high) > limit)
        return abs(self._jump(low, high)) >= math.log(self.least_ratio())

    def _largest_suspect(self) -> tuple[int, int] | None:
        pairs = [
            p for p in pairwise(self._measured()) if p not in self._settled and self._differ(*p)
        ]
        return max(pairs, key=lambda pair: abs(self._jump(*pair)), default=None)

    def _sample(self, index: int) -> float | None:
        if (value := self._measure(index)) is not None:
            self.samples[index].append(value)
        elif not self.samples[index]:
            self.untestable.add(index)
        return value

    def _narrow(self, low: int, high: int) -> None:
        inside = [index for index in range(low + 1, high) if self._is_untried(index)]
        higher = max(low, high, key=self.level)
        if len(self.samples[higher]) == 1 and abs(self._jump(low, high)) < math.log(PLAIN_RATIO):
            if self._sample(higher) is None:
                self.untestable.add(higher)
        elif inside:
            self._sample(inside[len(inside) // 2])
        else:
            if step := self._confirm(low, high):
                self.steps = sorted([*self.steps, step], key=lambda each: each.before)
            self._settled.add((low, high))

    def _confirm(self, low: int, high: int) -> Step | None:
        pairs: list[tuple[float, float]] = []
        for turn in range(MAX_PAIRS):
            values = {index: self._sample(index) for index in (low, high)[:: -1 if turn % 2 else 1]}
            if (old := values[low]) is not None and (new := values[high]) is not None:
                pairs.append((old, new))
            if len(pairs) < MIN_PAIRS:
                continue
            ratio = Ratio.of(*([self._positive(pair[side]) for pair in pairs] for side in (0, 1)))
            least = self.least_ratio() if self._threshold.value is None else 1.0
            if not self._differ(low, high) or abs(ratio.log_mean) < math.log(least) / 2:
                return None
            sure = ratio.confidence_beyond(math.sqrt(min(least, SMALLEST_RATIO)))
            if sure >= self._sure and abs(ratio.log_mean) >= math.log(least):
                return Step(
                    low, high, ratio, 1 - (1 - sure) * LOOKS, (self.level(low), self.level(high))
                )
        return None
