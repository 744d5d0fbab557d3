"""Run both sides, and decide how they differ."""

from collections.abc import Sequence
from dataclasses import replace

from jaxrepro.differences.computations import computations_of, first_line_difference
from jaxrepro.differences.costs import LEAST_RATIO, Growth, largest_growth, phases_of
from jaxrepro.differences.outputs import first_output_difference, line_that_printed, outputs_of
from jaxrepro.endings import FAILURES, Outcome
from jaxrepro.errors import UsageError
from jaxrepro.runner.record import Record, describe, timed_out
from jaxrepro.search.oracles.base import Result, passed
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.sides import OBSERVING_ADDS_S, OBSERVING_TAKES, Sides

FIRST_PAIRS, SURE_PAIRS, MAX_PAIRS = 2, 3, 10
WORTH_A_NOTE_S = 0.2
LONG_RUN_S = 30  # two such pairs may be enough
# A bad side that is merely slow must not be taken for a hang.
LEAST_TIMEOUT_S, TIMES_THE_GOOD_RUN = 60, 20


def pairs_wanted(growth: Growth | None) -> int:
    """A suspect is measured in turns until it is sure, or it has gone."""
    if growth is None:
        return FIRST_PAIRS
    pairs = len(growth.samples[0])
    is_enough = pairs >= SURE_PAIRS or growth.bad_runs[0]["wall_s"] > LONG_RUN_S
    return pairs if is_enough and growth.is_sure else min(pairs + 1, MAX_PAIRS)


def passes_in(results: Sequence[Sequence[Result]]) -> list[list[Record]] | None:
    """None if any run did not pass."""
    runs = [list(filter(None, map(passed, side))) for side in results]
    return runs if list(map(len, runs)) == list(map(len, results)) else None


def _run_in_turns(sides: Sides, found: Findings, least: int, *, until_sure: bool = False) -> bool:
    """Returns whether all passed."""

    def totals(results: list[list[Result]]) -> list[int]:
        found.good_runs, found.bad_runs = (
            [r for r in side if isinstance(r, dict)] for side in results
        )
        if (runs := passes_in(results)) is None:
            return [1, 1]
        is_due = until_sure and min(map(len, runs)) >= FIRST_PAIRS
        return [max(least, pairs_wanted(largest_growth(*runs)) if is_due else 0)] * 2

    good, bad = sides.timed()
    found.good_runs, found.bad_runs = sides.runs([good, replace(bad, look_closely=True)], totals)
    return passes_in([found.good_runs, found.bad_runs]) is not None


def _judge_endings(found: Findings) -> None:
    good, bad = (
        next((r for r in runs if not passed(r)), runs[0])
        for runs in (found.good_runs, found.bad_runs)
    )
    ours, theirs = failure_in(good), failure_in(bad)
    if skipped := next((run for run in (good, bad) if run["outcome"] is Outcome.SKIP), None):
        found.notes.append(f"It skipped on {skipped['jax']}: {skipped['message']}")
    elif ours and theirs and ours.is_like(theirs):
        found.notes.append(f"Both sides end in the same way, so nothing else was compared: {ours}")
    elif ours and not theirs:
        found.notes.append(
            f"It is the good side that does not pass: {ours}. Swap --good and --bad."
        )
    elif bad["outcome"] in FAILURES:
        found.symptom = Symptom(bad["outcome"])
        if ours:
            found.notes.append(f"{found.good} was given as good, but ends in {describe(good)}.")


def first_runs(sides: Sides, found: Findings, repeat: int | None = None) -> tuple[Sides, bool]:
    """Returns the sides with timeouts that suit the program, and whether every run passed."""
    if sides.good.carried.held and not passed(sides.driver.repeat(sides.timed()[:1])[0][0]):
        found.notes.append(
            f"It does not pass on {found.good} with your versions of the other packages, so each "
            "release ran with those of its day."
        )
        sides = replace(sides, good=sides.good.of_its_day, bad=sides.bad.of_its_day)
    ((good,),) = sides.runs(sides.timed()[:1])
    if sides.bad.limits.waits_while_advancing:
        timeout_s = max(LEAST_TIMEOUT_S, round(TIMES_THE_GOOD_RUN * good["wall_s"]))
        sides = replace(sides, bad=sides.bad.with_overrides(timeout_s=timeout_s))
    if not _run_in_turns(sides, found, max(repeat or 0, FIRST_PAIRS)):
        _judge_endings(found)
        return sides, False
    outputs = outputs_of(found.good_runs[0])
    found.compared = ["how it ends", "what it prints", *outputs.files]
    found.left_out = list(outputs.left_out)
    return sides, True


def for_observing(sides: Sides, found: Findings) -> Sides:
    longest_s = max(
        (run["wall_s"] for run in (*found.good_runs, *found.bad_runs) if not timed_out(run)),
        default=0,
    )
    return sides.with_timeouts(round(OBSERVING_TAKES * longest_s + OBSERVING_ADDS_S))


def _note_unseen(found: Findings, runs: Sequence[Record]) -> None:
    for run in runs:
        for what in run.get("unseen", ()):
            if (note := f"On jax {run['jax']}, {what} could not be observed.") not in found.notes:
                found.notes.append(note)


def compare_prints(sides: Sides, found: Findings) -> None:
    if first_output_difference(found.good_runs, found.bad_runs, sides.tolerance):
        _note_unseen(found, disturbed := sides.disturbed())
        goods = [*found.good_runs, *disturbed]
        found.output = first_output_difference(goods, found.bad_runs, sides.tolerance)
        if not found.output:
            found.left_out.append("numbers that the clock, chance or rounding moves as much")


def compare_computations(sides: Sides, found: Findings) -> None:
    """Sets the line at which a difference begins, as well as that can be seen."""
    goods, bads = sides.observed()
    _note_unseen(found, [*goods, *bads])
    if first_line_difference(goods, bads, sides.tolerance):
        goods = [*goods, *sides.disturbed()]
        found.computation = first_line_difference(goods, sides.observed(2)[1], sides.tolerance)
    seen = [computations_of(runs[0]) for runs in (goods, bads)]
    if lines := {visit.stack[-1] for visit in seen[0].visits.keys() & seen[1].visits.keys()}:
        found.compared.append(f"the computations at {len(lines)} of its lines")
    if any(each.was_cut_short for each in seen) or not (passed(goods[0]) and passed(bads[0])):
        found.left_out.append("its later computations")
    if found.computation:
        found.site = found.computation.visit.stack[-1]
    elif found.output:
        printers = map(line_that_printed, (goods[0], bads[0]), found.output.shown)
        found.site = next(filter(None, printers), None)


def compare_costs(sides: Sides, found: Findings) -> bool:
    """Returns whether it could tell."""
    if not _run_in_turns(sides, found, FIRST_PAIRS, until_sure=True):
        _judge_endings(found)
        return False
    _note_unseen(found, [found.good_runs[0], found.bad_runs[0]])
    found.compared.append("its time and memory")
    growth = largest_growth(found.good_runs, found.bad_runs)
    if growth and not growth.is_sure:
        found.notes.append(
            f"{growth.part.metric} measured {growth.ratio.value:.2g}x, but varies too much to tell."
        )
        return False
    found.growth = growth
    most = max(phases_of(found.good_runs, found.bad_runs), key=lambda phase: phase.added)
    if not growth and most.added >= WORTH_A_NOTE_S and most.ratio.value >= LEAST_RATIO:
        found.notes.append(
            f"{most.part.metric} measured {most.ratio.value:.1f}x, or {most.added:.1f} s more, "
            "which is too little to count as a slowdown."
        )
    return True


def find_silent_symptom(sides: Sides, found: Findings) -> None:
    """For sides that both exit 0. A changed result leads, then a cost, then changed text."""
    observing = for_observing(sides, found)
    compare_prints(observing, found)
    if found.output:
        found.symptom = Symptom.OUTPUT
        if not largest_growth(found.good_runs, found.bad_runs):
            return
    could_tell = compare_costs(sides, found)
    if found.symptom and not found.symptom.is_silent:  # it fails, now and then
        return
    if found.output or not found.growth:
        compare_computations(observing, found)
    if found.growth and not found.computation:
        found.symptom = Symptom.MEMORY if found.growth.part.unit == "mb" else Symptom.SLOWDOWN
    elif found.output or found.computation:
        found.symptom = Symptom.OUTPUT
    found.are_alike = could_tell and not found.symptom


def compare_outputs(sides: Sides, found: Findings) -> Sides:
    """For sides that must both exit 0. Returns them with timeouts for observing."""
    sides, have_passed = first_runs(sides, found)
    if not have_passed:
        failed = next(run for run in (*found.good_runs, *found.bad_runs) if not passed(run))
        raise UsageError(
            f"It ends in {describe(failed)} on {failed['jax']}, so its outputs cannot be compared.",
            "Leave out --outputs to follow that, or give --good and --bad on which it exits 0.",
        )
    compare_prints(sides := for_observing(sides, found), found)
    if not found.output:
        compare_computations(sides, found)
    return sides
