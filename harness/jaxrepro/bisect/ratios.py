"""The ratio between two builds' measurements, from pairs taken back to back. Pure."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


def t_coverage(t: float, degrees: int) -> float:
    """P(|T| < t) for Student's T, by the finite series that whole degrees of freedom allow."""
    angle = math.atan(t / math.sqrt(degrees))
    odd = degrees % 2
    term, total = math.cos(angle) ** odd, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return 2 / math.pi * (angle + series) if odd else series


def t_quantile(coverage: float, degrees: int) -> float:
    low, high = 0.0, 1e9
    for _ in range(80):
        middle = (low + high) / 2
        low, high = (middle, high) if t_coverage(middle, degrees) < coverage else (low, middle)
    return high


@dataclass(frozen=True)
class Ratio:
    """Of `after` to `before`. Pairing cancels whatever slowed the machine for both."""

    log_mean: float
    log_error: float
    pairs: int

    @classmethod
    def of(cls, before: Sequence[float], after: Sequence[float]) -> "Ratio":
        logs = [math.log(new / old) for old, new in zip(before, after, strict=True)]
        error = statistics.stdev(logs) / math.sqrt(len(logs))
        return cls(statistics.fmean(logs), error, len(logs))

    @property
    def value(self) -> float:
        return math.exp(self.log_mean)

    def interval(self, confidence: float) -> tuple[float, float]:
        half = min(t_quantile(confidence, self.pairs - 1) * self.log_error, 100)
        return math.exp(self.log_mean - half), math.exp(self.log_mean + half)

    def confidence_beyond(self, ratio: float) -> float:
        """That the true change, up or down, is larger than `ratio`."""
        excess = abs(self.log_mean) - math.log(ratio)
        if not self.log_error:
            return float(excess > 0)
        return (
            1 + math.copysign(t_coverage(abs(excess) / self.log_error, self.pairs - 1), excess)
        ) / 2
