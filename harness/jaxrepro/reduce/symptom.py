"""Find out what goes wrong, and make a first candidate that shows it."""

from collections import Counter
from dataclasses import replace

from jaxrepro.differences.costs import largest_growth
from jaxrepro.endings import Outcome
from jaxrepro.reduce import costs
from jaxrepro.reduce.bug import Bug
from jaxrepro.reduce.candidate_runner import SCRIPT, CandidateRunner, Trial
from jaxrepro.reduce.failures import SameFailure, mark_of
from jaxrepro.reduce.outputs import SameChange, with_watch
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe, timed_out
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, passed
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.search.strategies.first import Runs
from jaxrepro.triage.failure import DEFAULT_REPEAT, SECONDS_FOR_REPEATS
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.sides import Sides

RUNS_OF_A_RACE, RUNS_OF_A_FLAKE = 4, 12
TIMES_ITS_OWN_RUN, MARGIN_S = 3, 5
LONGEST_WAIT_FOR_A_HANG_S = 20  # with no good side to say how long it should take


class NothingToReduce(Exception):
    """Why not, as a sentence for the user."""


def runs_for_a_rate(runs: list[Record], repeat: int | None) -> int:
    """How many are wanted in all, given these."""
    failed = [run for run in runs if run["signature"]]
    if repeat is None and sum(run["wall_s"] for run in runs) > SECONDS_FOR_REPEATS:
        return len(runs)
    if not failed:
        return min(len(runs) + 2, repeat or DEFAULT_REPEAT)
    if len(failed) < len(runs):
        return max(RUNS_OF_A_FLAKE, repeat or 0)
    may_be_a_race = failed[0]["outcome"] in (Outcome.HANG, Outcome.CRASH)
    return repeat or (RUNS_OF_A_RACE if may_be_a_race and not timed_out(failed[0]) else 1)


def _runs_of(driver: Driver, job: Job, repeat: int | None) -> list[Record]:
    def totals(results: list[list[Result]]) -> list[int]:
        return [runs_for_a_rate([run for run in results[0] if isinstance(run, dict)], repeat)]

    return Sides(driver, job, job).runs([job.observed_by("private_files")], totals)[0]


def set_timeouts(runner: CandidateRunner, bad: Record, good: Record | None) -> None:
    """From runs of the program, so that a candidate that has come to spin costs little."""
    good_s, bad_s = (TIMES_ITS_OWN_RUN * run["wall_s"] + MARGIN_S for run in (good or bad, bad))
    if timed_out(bad):
        bad_s = min(bad["timeout_s"], good_s if good else LONGEST_WAIT_FOR_A_HANG_S)
    runner.timeouts_s = round(bad_s), round(good_s)


def failure_of_program(runner: CandidateRunner, job: Job, repeat: int | None) -> SameFailure | None:
    """None if it passes on the bad side, and there is a good side to compare that with."""
    good = None
    if runner.good:
        (good,) = _runs_of(runner.driver, replace(job, installation=runner.good), 1)
        if not passed(good):
            raise NothingToReduce(
                f"It does not pass on the good side: {good['signature'] or describe(good)}"
            )
    runs = _runs_of(runner.driver, job, repeat or (2 if runner.good else None))
    if runner.good and any(run["signature"] for run in runs):
        runs = _runs_of(runner.driver, job, repeat)
    marks = Counter(filter(None, map(mark_of, runs)))
    if not marks and (skipped := next((run for run in runs if not passed(run)), None)):
        raise NothingToReduce(f"It skipped: {skipped['message']}")
    if not (marks or runner.good):
        raise NothingToReduce(
            f"It did not fail in {len(runs)} runs on jax {runs[0]['jax']}. For changed output or a "
            "slowdown, say where it was right with --good."
        )
    if not marks:
        set_timeouts(runner, runs[0], good)
        return None
    ((mark, count),) = marks.most_common(1)
    first = next(run for run in runs if mark_of(run) == mark)
    set_timeouts(runner, first, good)
    return SameFailure(first, runner.good is not None, (count, len(runs) - count))


def first_trial(runner: CandidateRunner, bug: Bug, texts: list[str]) -> Trial | None:
    """The first of the texts that shows the bug."""
    trial = next(filter(None, (runner.accepted(text, bug.judge) for text in texts)), None)
    if trial:
        bug.follow(trial)
    return trial


def lost_in_one_file(runner: CandidateRunner, text: str, before: str) -> NothingToReduce:
    trial = runner.runs(text, Runs(1, 1))
    now = failure_in(trial.bad[0]) or next(filter(None, map(failure_in, trial.good)), "a pass")
    return NothingToReduce(
        f"The program shows {before}. But as one file that may write only in its own folder it "
        f"ends in: {now}. Put its code in one file yourself, or let it write to a relative path."
    )


def silent_bug(runner: CandidateRunner, text: str, tolerance: float) -> tuple[Bug, Trial]:
    """For a program that exits 0 on both sides."""
    bad, good = runner.jobs_for(text)
    assert bad.installation and good.installation
    found = Findings(good.installation.label, bad.installation.label, tolerance)
    sides = Sides.of(runner.driver, bad, good.installation, bad.installation, tolerance)
    sides, have_passed = symptom.first_runs(sides, found)
    if not have_passed:
        raise lost_in_one_file(runner, text, "no failure")
    symptom.find_silent_symptom(sides, found)
    if found.symptom is Symptom.OUTPUT:
        if not found.site:
            symptom.compare_computations(symptom.for_observing(sides, found), found)
        line = found.site[1] if found.site and found.site[0].endswith(SCRIPT) else None
        if trial := first_trial(
            runner, change := SameChange(tolerance), list(with_watch(text, line))
        ):
            return change, trial
        raise NothingToReduce(
            "Its output differs, but no number was found that shows it. Add an assertion of what "
            "is right, and reduce that."
        )
    if not (growth := found.growth or largest_growth(found.good_runs, found.bad_runs)):
        raise NothingToReduce(f"It behaves alike on both sides. {found.what_was_compared}")
    is_memory = growth.part.unit == "mb"
    for gauge in (each for each in costs.GAUGES if (each.symptom is Symptom.MEMORY) == is_memory):
        if trial := first_trial(
            runner, cost := costs.SameCost(gauge), [costs.with_gauge(text, gauge)]
        ):
            return cost, trial
    raise NothingToReduce(
        f"{growth.part.metric} grew {growth.ratio.value:.2g}x, but the whole program by less than "
        f"{costs.LEAST_RATIO}x, which is too little to follow. Let that part run for longer."
    )


def resumed_silent_bug(
    runner: CandidateRunner, script: str, tolerance: float
) -> tuple[Bug, Trial] | None:
    """From an earlier result, which ends in a check of its own."""
    bug: Bug
    if text := SameChange.resumed(script):
        bug = SameChange(tolerance)
    elif gauged := costs.resumed(script):
        bug, text = costs.SameCost(gauged[0]), gauged[1]
    elif (run := runner.runs(script, Runs(1)).bad[0])["outcome"] is Outcome.FAIL:
        bug, text = SameFailure(run, True, (1, 0)), script
    else:
        return None
    trial = first_trial(runner, bug, [text])
    return (bug, trial) if trial else None
