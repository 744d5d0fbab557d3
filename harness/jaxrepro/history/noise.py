"""Whether two sets of timing samples differ by more than their noise.

Noise is taken to be multiplicative, so everything is on a log scale. A few samples say little
about their own spread, so it is pooled over every group that measured the same thing.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# Samples from one sitting share the machine's mood, which their spread cannot show.
MIN_RATIO = 1.3
MIN_GAP = 1.15  # between the nearest samples of the two sets
RATIO_WITHOUT_SPREAD = 3.0
BORROWED_DEGREES = 12
SIGMAS = 3.5  # a comparison tests dozens of metrics at once


@dataclass(frozen=True)
class Spread:
    sigma: float
    degrees_of_freedom: int


def pooled_spread(groups: Iterable[Sequence[float]]) -> Spread:
    squares, degrees = 0.0, 0
    for group in groups:
        logs = [math.log(value) for value in group if value > 0]
        if len(logs) > 1:
            squares += statistics.variance(logs) * (len(logs) - 1)
            degrees += len(logs) - 1
    return Spread(math.sqrt(squares / degrees) if degrees else 0.0, degrees)


def steadied(own: Spread, typical: Spread) -> Spread:
    """A few samples can agree by luck, so lean on how much this machine's other timings vary."""
    borrowed = min(typical.degrees_of_freedom, BORROWED_DEGREES)
    degrees = own.degrees_of_freedom + borrowed
    squares = own.sigma**2 * own.degrees_of_freedom + typical.sigma**2 * borrowed
    return Spread(math.sqrt(squares / degrees), degrees) if degrees else own


def needed_ratio(spread: Spread, before: int, after: int) -> float:
    """The least ratio of medians, of so many samples each, that counts as a change."""
    if not spread.degrees_of_freedom:
        return RATIO_WITHOUT_SPREAD
    # The first term of Student's t in powers of 1 / degrees of freedom.
    sigmas = SIGMAS * (1 + (SIGMAS**2 + 1) / (4 * spread.degrees_of_freedom))
    error = spread.sigma * math.sqrt(1 / before + 1 / after)
    return max(MIN_RATIO, math.exp(min(sigmas * error, 100)))


def has_changed(before: Sequence[float], after: Sequence[float], spread: Spread) -> bool:
    if not before or not after or min(*before, *after) <= 0:
        return False
    low, high = sorted((sorted(before), sorted(after)), key=statistics.median)
    ratio = statistics.median(high) / statistics.median(low)
    # The quartiles, which for up to four samples are the extremes.
    gap = high[(len(high) - 1) // 4] / low[-1 - (len(low) - 1) // 4]
    needed = needed_ratio(spread, len(before), len(after))
    # One sample from a cold disk must not hide a change that is plain in the others.
    return ratio >= needed and (gap >= MIN_GAP or ratio >= needed**3)
