"""Ask whether rounding really is behind a difference that it could explain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from jaxrepro.diagnose.comparing.place import Ruling
from jaxrepro.diagnose.comparing.referee import rule_on
from jaxrepro.diagnose.comparing.sides import FEW_NUDGED, MANY_NUDGED, Sides
from jaxrepro.diagnose.differences.computations import LineDifference
from jaxrepro.diagnose.differences.difference import Cause, Difference, Runs, weigh
from jaxrepro.diagnose.differences.values import (
    TIMES_THE_NOISE,
    Noise,
    Value,
    distance,
    is_apart,
    largest,
    share_apart,
)
from jaxrepro.run.record import Record

FAR_NEARER = 1000  # rounding brings one side this much nearer to the truth only by rare luck
WORTH_A_DOUBT = 0.005  # a share of the value; a smaller gap that rounding explains needs no proof
FLOAT64_ZERO = 1e-12  # a residual of float64 arithmetic is smaller


class Opinion(NamedTuple):
    difference: Difference  # with its cause as it is now known
    ruling: Ruling | None = None
    is_in_float64: bool = False  # it shows clearly only there


def _is_right(value: Value, other: Value, truth: Value, tolerance: float) -> bool:
    """Few digits, a count or a zero can match by luck."""
    truth = replace(truth, dtype=value.dtype)
    if value.numbers.dtype.kind not in "fc" or not largest(value):
        return False
    digit = 0.0 if value.units is None else float(value.units.max()) or 1.0
    is_nearer = FAR_NEARER * (distance(value, truth) + digit) < distance(other, truth)
    return is_nearer and not is_apart(value, truth, tolerance)


def _as_the_sides(difference: Difference) -> Difference:
    weighed = difference.weighed
    gap = distance(weighed.good, weighed.bad)
    noise = Noise(min(gap / TIMES_THE_NOISE, largest(weighed.good, weighed.bad)))
    return replace(difference, weighed=weighed._replace(cause=Cause.SIDE, noise=noise))


def _is_as_before(wide: Value, before: Value) -> bool:
    return not distance(replace(wide, dtype=before.dtype), before)


def _in_float64(wide: Sides, runs: Runs[Record], difference: Difference) -> Opinion | None:
    """Compare in float64, where rounding is a billion times less and a fault stays as it is."""
    ours, values = difference.weighed, runs.map(difference.value_in)
    (good,), (bad,) = values.good, values.bad
    if not (good and bad) or (_is_as_before(good, ours.good) and _is_as_before(bad, ours.bad)):
        return None  # the program was in float64 already, or insists on less
    has_gone = not is_apart(good, bad, wide.tolerance)
    if has_gone or FAR_NEARER * distance(good, bad) < distance(ours.good, ours.bad):
        if _is_right(ours.good, ours.bad, good, wide.tolerance):
            return Opinion(_as_the_sides(difference), Ruling("good", "in float64"))
        if _is_right(ours.bad, ours.good, good, wide.tolerance):
            return Opinion(_as_the_sides(difference), Ruling("bad", "in float64"))
        return Opinion(difference)
    for count in (FEW_NUDGED, MANY_NUDGED):
        weighed = weigh(wide.with_disturbed(runs, count).map(difference.value_in), wide.tolerance)
        if not weighed or weighed.cause is not Cause.SIDE:
            return None
        if not weighed.is_sensitive(wide.tolerance):
            break
    return Opinion(replace(difference, weighed=weighed), is_in_float64=True) if weighed else None


def _eagerly(sides: Sides, runs: Runs[Record], difference: Difference) -> Opinion | None:
    """Run the line without jit, to see which side is right.

    Only for a gap that no nudged run came near, since one side may round as eager code does.
    """
    if not isinstance(difference, LineDifference):
        return None
    for count in (FEW_NUDGED, MANY_NUDGED):
        weighed = weigh(sides.with_disturbed(runs, count).map(difference.value_in), sides.tolerance)
        twice_the_moves = weighed and weighed.rounding.times(2 / TIMES_THE_NOISE)
        if not (weighed and twice_the_moves):
            return None
        if not is_apart(weighed.good, weighed.bad, sides.tolerance, twice_the_moves):
            return None
    ruling = rule_on(sides, difference)
    return Opinion(_as_the_sides(difference), ruling) if ruling else None


def second_opinions(
    sides: Sides, observed: Runs[Record], differences: Sequence[Difference]
) -> list[Opinion]:
    """Judge each difference that rounding could explain, up to the first that is more after all."""
    opinions, wide = list[Opinion](), sides.in_float64()
    in_float64 = Runs(*wide.runs([wide.good, wide.bad]))
    has_asked_eagerly = False
    for difference in differences:
        opinion = _in_float64(wide, in_float64, difference)
        if not (opinion or has_asked_eagerly):
            opinion = _eagerly(sides, observed, difference)
            has_asked_eagerly = isinstance(difference, LineDifference)
        good, bad = difference.weighed.good, difference.weighed.bad
        is_slight = share_apart(good, bad) < WORTH_A_DOUBT or distance(good, bad) < FLOAT64_ZERO
        doubted = difference if is_slight else difference.with_cause(Cause.UNDECIDED)
        opinions.append(opinion or Opinion(doubted))
        if opinions[-1].difference.cause is Cause.SIDE:
            break
    return opinions
