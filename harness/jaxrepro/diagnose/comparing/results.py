"""Compare the results of two sides: what they print, save and compute."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.place import Place
from jaxrepro.diagnose.comparing.referee import rule_on
from jaxrepro.diagnose.comparing.second_opinion import Opinion, second_opinions
from jaxrepro.diagnose.comparing.settling import Settled, settle
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.computations import (
    LineDifference,
    computations_of,
    survey_computations,
)
from jaxrepro.diagnose.differences.difference import Cause, Difference, Runs
from jaxrepro.diagnose.differences.outputs import survey_outputs
from jaxrepro.diagnose.differences.sources import line_that_printed
from jaxrepro.run.record import Record, describe, timed_out
from jaxrepro.search.oracles.base import passed


def unseen_notes(runs: Iterable[Record]) -> Iterator[str]:
    for run in runs:
        yield from (
            f"On jax {run['jax']}, {what} could not be observed." for what in run.get("unseen", ())
        )


def _with_survey(seen: Observations, settled: Settled) -> Observations:
    survey = settled.survey
    return seen.plus(
        notes=unseen_notes(settled.runs.all),
        compared=survey.compared,
        left_out=survey.unread,
        not_judged=survey.cut_short,
        set_aside=(each for each in survey.differences if each.cause is not Cause.SIDE),
    )


def _with_stray_failures(seen: Observations, settled: Settled) -> Observations:
    """Note any further run that failed. A timeout does not count, since observing takes time."""
    return seen.plus(
        not_judged=(
            f"how it ends: one run on {run['jax']} ended in {describe(run)}, so add --repeat"
            for run in (*settled.runs.good, *settled.runs.bad, *settled.failed)
            if run["signature"] and not timed_out(run)
        )
    )


def compare_prints(sides: Sides, seen: Observations) -> Observations:
    """Compare what the runs so far printed and saved. A sure difference becomes the `output`."""
    settled = settle(sides, Runs(seen.good_runs, seen.bad_runs), survey_outputs)
    return replace(_with_stray_failures(_with_survey(seen, settled), settled), output=settled.found)


def compare_computations(
    sides: Sides, seen: Observations, *, differ: bool
) -> tuple[Observations, Place]:
    """Find the line at which a difference begins. `differ` says that the sides are known to."""
    first = Runs(*sides.observed())
    settled = settle(sides.observing(), first, survey_computations, is_locating=differ)
    seen = _with_survey(seen if differ else _with_stray_failures(seen, settled), settled)
    ends = first.good[0], first.bad[0]
    if any(computations_of(run).was_cut_short or not passed(run) for run in ends):
        seen = seen.plus(left_out=["its later computations"])
    if isinstance(settled.found, LineDifference):
        return seen, Place.of(settled.found)
    return seen, Place(printer_of(seen.output, ends) if seen.output else None)


def printer_of(difference: Difference, ends: Sequence[Record]) -> tuple[str, int] | None:
    """Find the user's line that printed the value which differs."""
    return next(filter(None, map(line_that_printed, ends, difference.shown)), None)


def ask_about_rounding(sides: Sides, seen: Observations) -> tuple[Observations, Opinion | None]:
    """See whether a difference that was put down to rounding is more than that after all."""
    doubted = [each for each in seen.set_aside if each.cause is Cause.ROUNDING]
    if not doubted:
        return seen, None
    opinions = second_opinions(sides.observing(), Runs(*sides.observed()), doubted)
    found = opinions[-1] if opinions[-1].difference.cause is Cause.SIDE else None
    not_asked = [each for each in seen.set_aside if each not in doubted[: len(opinions)]]
    judged = [each.difference for each in opinions if each is not found]
    return replace(seen, set_aside=(*not_asked, *judged)), found


def ruled_place(sides: Sides, seen: Observations, known: Place) -> tuple[Observations, Place]:
    """Complete what is known of a wrong result with its first line, and the side that is right."""
    if not known.computation:
        seen, found = compare_computations(sides, seen, differ=True)
        known = replace(found, site=found.site or known.site, ruling=known.ruling)
    if known.computation and not known.ruling:
        known = replace(known, ruling=rule_on(sides, known.computation))
    return seen, known
