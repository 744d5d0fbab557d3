"""Run the two sides until each difference has a cause: the side, chance or rounding."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from jaxrepro.diagnose.comparing.sides import FEW_NUDGED, MANY_NUDGED, Sides
from jaxrepro.diagnose.differences.difference import Cause, Difference, Runs, Survey
from jaxrepro.run.record import Record

LUCK = 0.003  # that chance makes some place look like a difference between the sides
# A label can fall either way, and it is judged again after each round of runs.
CHANCES_OF_A_LABEL = 2 * 3
MAX_RUNS = 16  # of each side


@dataclass(frozen=True)
class Settled:
    survey: Survey
    runs: Runs[Record]
    found: Difference | None  # the first that is surely the side's doing
    failed: list[Record]  # further runs that are not among the `runs`


def is_no_luck(difference: Difference, drawn: int) -> bool:
    """Whether chance is ruled out. Any program may have one label that has not varied yet."""
    places = CHANCES_OF_A_LABEL * drawn + (difference.cause is Cause.SIDE)
    return places * difference.weighed.luck <= LUCK


def settle(
    sides: Sides,
    first: Runs[Record],
    survey_of: Callable[[Runs[Record], float], Survey],
    *,
    is_locating: bool = False,
) -> Settled:
    """Add runs until a difference is surely the side's doing, or each has another cause.

    `is_locating` says that the sides are known to differ, so that two bad runs are enough.
    """
    runs, more, failed = first, [0, 0], list[Record]()
    while True:
        survey = survey_of(runs, sides.tolerance)
        open_ = [each for each in survey.differences if each.cause in (Cause.SIDE, Cause.ROUNDING)]
        if not open_:
            return Settled(survey, runs, None, failed)
        if not runs.clocked:
            runs = sides.with_disturbed(runs, FEW_NUDGED)
            continue
        sure = [
            each
            for each in open_
            if is_no_luck(each, survey.drawn) or (is_locating and len(each.weighed.shown_in) > 1)
        ]
        found = next((each for each in sure if each.cause is Cause.SIDE), None)
        if found and found.weighed.is_sensitive(sides.tolerance) and len(runs.nudged) == FEW_NUDGED:
            runs = sides.with_disturbed(runs, MANY_NUDGED)
            continue
        if found or len(sure) == len(open_):
            return Settled(survey, runs, found, failed)
        if len(first.bad) + more[1] >= MAX_RUNS:
            survey.differences = [
                each if each in sure or each not in open_ else each.with_cause(Cause.RARE)
                for each in survey.differences
            ]
            return Settled(survey, runs, None, failed)
        # The disturbed runs count for the good side, so at first only the bad one needs more.
        more[0] += 2 * (len(runs.bad) >= len(runs.of_the_good_side) - 1)
        more[1] += 1 if is_locating and len(runs.bad) == 1 else 2
        good, bad = sides.more_runs(first, more)
        # One that ends otherwise than the first would only seem to lack results.
        failed = [r for side in (good, bad) for r in side if r["outcome"] != side[0]["outcome"]]
        good, bad = (
            [r for r in side if r["outcome"] == side[0]["outcome"]] for side in (good, bad)
        )
        runs = replace(runs, good=good, bad=bad)
