"""The one rule for when timings that are taken in pairs stop."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from jaxrepro.search.stats.ratios import Ratio

MIN_PAIRS, MAX_PAIRS = 3, 20
SUSPICIOUS_ERRORS, LEAST_DEGREES = 1.5, 2


class State(Enum):
    MOVED = auto()
    ALIKE = auto()
    IN_DOUBT = auto()


@dataclass(frozen=True)
class StoppingRule:
    """Pairs are added until a change is sure or the suspicion has gone, but only up to MAX_PAIRS.

    The suspicion has gone when the estimate is less than halfway to `least`. A caller that will
    report the timings as alike needs more than that, and gives a ratio to be `ruled_out`.
    """

    least: float  # the smallest ratio that counts as a change
    confidence: float
    fewest: int = MIN_PAIRS
    ruled_out: float | None = None

    def state(self, ratio: Ratio, pairs: int) -> State:
        if pairs >= self.fewest and ratio.is_change(self.least, self.confidence):
            return State.MOVED
        return State.ALIKE if self._has_gone(ratio, pairs) else State.IN_DOUBT

    def wants_more(self, ratio: Ratio, pairs: int) -> bool:
        return pairs < MAX_PAIRS and self.state(ratio, pairs) is State.IN_DOUBT

    def _has_gone(self, ratio: Ratio, pairs: int) -> bool:
        if self.ruled_out is None:
            return pairs >= self.fewest and not ratio.is_change(math.sqrt(self.least))
        low, high = ratio.interval(0.8)
        suspicious = max(math.log(self.least), SUSPICIOUS_ERRORS * ratio.log_error)
        is_narrow = ratio.degrees >= LEAST_DEGREES and max(high, 1 / low) < self.ruled_out
        return is_narrow and abs(ratio.log_mean) < suspicious
