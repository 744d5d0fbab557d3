"""Judge many timings at once, each from pairs of processes that were timed in turns."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.search.stats.ratios import Ratio
from jaxrepro.search.stats.stopping import State, StoppingRule

LEAST_RATIO = 1.03  # that is reported
RULED_OUT = 1.10  # for a timing to be called alike
CONFIDENCE = 0.95  # that all the intervals of one comparison hold
LOOKS = 3  # judging again after each pair errs about as often as this many independent tests
ENOUGH_OF_A_KIND, BORROWED_DEGREES = 6, 4


@dataclass(frozen=True)
class Pairs:
    kind: str  # timings of one kind are taken to be about as noisy as each other
    before: Sequence[float]
    after: Sequence[float]


@dataclass(frozen=True)
class Estimate:
    ratio: Ratio
    interval: tuple[float, float]
    state: State
    wants_more: bool


def _steadied(pairs: Pairs, typical_variance: float | None) -> Ratio:
    """Estimate a ratio, with an error that leans on timings of the same kind.

    A few pairs can agree by luck, so they are never taken to be much quieter than their kind.
    """
    own, count = Ratio.of_pairs(pairs.before, pairs.after), len(pairs.before)
    if typical_variance is None:
        return own
    variance, degrees = own.log_error**2 * count, own.degrees + BORROWED_DEGREES
    blended = (variance * own.degrees + typical_variance * BORROWED_DEGREES) / degrees
    return Ratio(own.log_mean, math.sqrt(max(variance, blended) / count), degrees)


def _estimate(ratio: Ratio, pairs: int, comparisons: int) -> Estimate:
    miss = (1 - CONFIDENCE) / (comparisons * LOOKS)
    rule = StoppingRule(LEAST_RATIO, 1 - miss / 2, ruled_out=RULED_OUT)
    interval = ratio.interval(1 - miss)
    return Estimate(ratio, interval, rule.state(ratio, pairs), rule.wants_more(ratio, pairs))


def estimates(timings: Sequence[Pairs]) -> list[Estimate]:
    """Estimate each timing's ratio. Each needs two pairs or more."""
    variances = defaultdict[str, list[float]](list)
    for each in timings:
        own = Ratio.of_pairs(each.before, each.after)
        # The median of a sample's variance is below the true one, by about this share.
        usual_share = (1 - 2 / (9 * own.degrees)) ** 3
        variances[each.kind].append(own.log_error**2 * len(each.before) / usual_share)
    typical = {k: statistics.median(v) for k, v in variances.items() if len(v) >= ENOUGH_OF_A_KIND}
    return [
        _estimate(_steadied(each, typical.get(each.kind)), len(each.before), len(timings))
        for each in timings
    ]


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio:
    """Average the ratios. The interval is that of measuring these programs, and not of others."""
    error = math.hypot(*(ratio.log_error for ratio in ratios)) / len(ratios)
    mean = statistics.fmean(ratio.log_mean for ratio in ratios)
    return Ratio(mean, error, max(ratios, key=lambda ratio: ratio.log_error).degrees)
