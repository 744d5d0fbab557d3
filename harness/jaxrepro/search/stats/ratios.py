"""Whether a number changed. Bisect, compare, watch, verify and new all use this one test.

Noise is taken to be multiplicative, so everything is on a log scale.
"""

import functools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

SMALLEST_RATIO = 1.25  # that a search looks for unasked
RATIO_WITHOUT_SPREAD = 3.0  # with single samples, only a change this large is sure
BORROWED_DEGREES = 12
_AMPLE_DEGREES = 120  # more would take time, and narrow an interval by only about 2%


def t_coverage(t: float, degrees: int) -> float:
    """P(|T| < t) for Student's T, by the finite series that whole degrees of freedom allow."""
    angle = math.atan(t / math.sqrt(degrees))
    odd = degrees % 2
    term, total, shrinking = math.cos(angle) ** odd, 0.0, math.cos(angle) ** 2
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= shrinking * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return 2 / math.pi * (angle + series) if odd else series


@functools.cache
def t_quantile(coverage: float, degrees: int) -> float:
    low, high = 0.0, 1e9
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if t_coverage(middle, degrees) < coverage else (low, middle)
    return high


@dataclass(frozen=True)
class Spread:
    variance: float = 0.0
    degrees: int = 0  # of freedom

    @classmethod
    def pooled(cls, groups: Iterable[Sequence[float]]) -> "Spread":
        """Pool the spread of all groups that measured one thing, since few samples say little."""
        logs = ([math.log(value) for value in group if value > 0] for group in groups)
        return sum(
            (cls(statistics.variance(each), len(each) - 1) for each in logs if each[1:]), cls()
        )

    def __add__(self, other: "Spread") -> "Spread":
        squares = self.variance * self.degrees + other.variance * other.degrees
        return Spread(squares / max(degrees := self.degrees + other.degrees, 1), degrees)

    def steadied(self, typical: "Spread") -> "Spread":
        """Blend in how the machine's other timings vary, since few samples can agree by luck."""
        return self + Spread(typical.variance, min(typical.degrees, BORROWED_DEGREES))


@dataclass(frozen=True)
class Ratio:
    """Of `after` to `before`, whose values must all be above zero."""

    log_mean: float
    log_error: float = 0.0
    degrees: int = 0

    @classmethod
    def of_pairs(cls, before: Sequence[float], after: Sequence[float]) -> "Ratio":
        """Compare samples taken back to back, which cancels what slowed the machine for both."""
        logs = [math.log(new / old) for old, new in zip(before, after, strict=True)]
        error = statistics.stdev(logs) / math.sqrt(len(logs))
        return cls(statistics.fmean(logs), error, len(logs) - 1)

    @classmethod
    def of_medians(
        cls, before: Sequence[float], after: Sequence[float], spread: Spread | None = None
    ) -> "Ratio":
        spread = spread or Spread()
        error = math.sqrt(spread.variance * (1 / len(before) + 1 / len(after)))
        return cls(
            math.log(statistics.median(after) / statistics.median(before)), error, spread.degrees
        )

    @property
    def value(self) -> float:
        return math.exp(self.log_mean)

    def over(self, bar: float) -> "Ratio":
        """Divide it by a fixed ratio, so that a change is a difference from that."""
        return replace(self, log_mean=self.log_mean - math.log(bar))

    def interval(self, confidence: float) -> tuple[float, float]:
        half = min(t_quantile(confidence, self.degrees) * self.log_error, 100)
        return math.exp(self.log_mean - half), math.exp(self.log_mean + half)

    def sureness(self, least: float) -> float:
        """Say how sure it is that the true change is well on the way to `least`, up or down."""
        if not self.degrees:
            return float(abs(self.log_mean) >= math.log(RATIO_WITHOUT_SPREAD))
        excess = abs(self.log_mean) - math.log(min(least, SMALLEST_RATIO)) / 2
        if not self.log_error:
            return float(excess > 0)
        coverage = t_coverage(abs(excess) / self.log_error, min(self.degrees, _AMPLE_DEGREES))
        return (1 + math.copysign(coverage, excess)) / 2

    def is_change(self, least: float, confidence: float = 0.0) -> bool:
        """Whether it moved by a factor of `least` or more, and noise is that unlikely a cause."""
        return abs(self.log_mean) >= math.log(least) - 1e-9 and self.sureness(least) >= confidence
