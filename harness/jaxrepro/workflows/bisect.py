"""A whole bisection: over the builds, then for each change to the package and the commit."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from jaxrepro.bisect.answer import Answer, Row, Status
from jaxrepro.bisect.below import look_below, name_packages, tester_at
from jaxrepro.bisect.failures import edge_search, failure_answer
from jaxrepro.bisect.numbers import number_answer
from jaxrepro.errors import UsageError
from jaxrepro.machine import this_machine
from jaxrepro.releases.checkout import Checkout
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, ReleaseTable
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import describe
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.oracles.failure import GravestFailure
from jaxrepro.search.oracles.number import ThisNumber
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.steps import COARSE_SCAN, Steps, Threshold
from jaxrepro.search.tester import BuildTester
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE
from jaxrepro.sweep.executor import Notice
from jaxrepro.sweep.judge import processor_shortfall
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.findings import Findings
from jaxrepro.upgrade.searches import ReleaseSearch, output_question, over_outputs
from jaxrepro.upgrade.sides import Sides
from jaxrepro.workflows.bisect_environments import follow_failure, follow_number, name_culprits
from jaxrepro.workflows.ends import Ends, names_a_release
from jaxrepro.workflows.installations import candidate_builds
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener, saying_to
from jaxrepro.workflows.starting_point import carrying

DEFAULT_MAX_RUNS = 1000
FLOOR_MB = 2.0  # what an allocator's whims add or take


@dataclass(frozen=True, kw_only=True)
class BisectRequest(OneTargetRequest):
    spec: str | None = None
    outputs: bool = False
    jaxlib: str | None = None
    source: str | None = None
    signature: str | None = None
    metric: str | None = None
    threshold: Threshold = field(default_factory=Threshold)
    higher_is_better: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    max_runs: int = DEFAULT_MAX_RUNS
    max_time: float | None = None
    thorough: bool = False
    checkout: Path | None = None
    blame: bool = True
    reuse: bool | None = None  # by default yes, but a command has no fingerprint to go by

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.target.facts.uses_jax:
            cause = f"{self.target.name} runs without jax, so it has no releases."
            raise UsageError(cause, "Use `jaxrepro run`.")
        if not 0.5 <= self.confidence <= 0.9999:
            raise UsageError(
                f"--confidence {self.confidence:g} is out of range.", "Give 0.5 to 0.9999."
            )
        if (
            self.signature
            if self.metric
            else self.threshold != Threshold() or self.higher_is_better
        ):
            raise UsageError(
                "--threshold and --higher-is-better need --metric, and --signature excludes it.",
                "Follow either a failure or a number.",
            )
        if (self.good or self.bad) and self.spec and not self.jaxlib:
            raise UsageError(
                "--jax and --good or --bad both give the range.", "Use one or the other."
            )
        if (
            (self.metric or self.signature or self.scheduler is not None)
            if self.outputs
            else self.tolerance is not None
        ):
            raise UsageError(
                "--tolerance needs --outputs; that excludes --metric, --signature and --scheduler.",
                "Follow one of a failure, a number and the outputs; the last only on this machine.",
            )
        if self.scheduler is not None and self.checkout:
            raise UsageError(
                "Workers cannot use this machine's --checkout.", "Leave out --scheduler."
            )

    def searching(self, listen: Listener) -> AbstractContextManager[Driver]:
        reuse = self.target.has_fingerprint if self.reuse is None else self.reuse
        budget = {"max_runs": self.max_runs, "max_seconds": self.max_time or math.inf}
        # What a run printed and saved is kept only for a while.
        return self.driver(listen, reuse=reuse and not self.outputs, **budget)


def _range(request: BisectRequest) -> tuple[list[Build], int | None]:
    """The builds to search, and where the one that was given as bad is among them."""
    if ends := [end for end in (request.good, request.bad) if end and not request.jaxlib]:
        candidate_builds(",".join(ends), None, request.source, default="all")  # names a yanked one
    builds = candidate_builds(request.spec, request.jaxlib, request.source, default="all")
    good, bad = (
        None if name is None else builds.index(find_release(ReleaseTable(builds, {}), name))
        for name in (request.good, request.bad)
    )
    low, high = sorted((good or 0, len(builds) - 1 if bad is None else bad))
    if low == high:
        raise UsageError(
            f"That range holds only {builds[low].label}, so there is nothing to bisect.",
            "Give a range such as 0.4.30..0.5.1, or use `jaxrepro run`.",
        )
    return builds[low : high + 1], None if bad is None else bad - low


class _NothingToFollow(Exception):
    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def _compare_outputs(sides: Sides, found: Findings) -> Sides:
    sides, have_passed = symptom.first_runs(sides, found)
    if not have_passed:
        failed = next(run for run in (*found.good_runs, *found.bad_runs) if not passed(run))
        raise UsageError(
            f"It ends in {describe(failed)} on {failed['jax']}, so its outputs cannot be compared.",
            "Leave out --outputs to follow that, or give --good and --bad on which it exits 0.",
        )
    symptom.compare_prints(sides := symptom.for_observing(sides, found), found)
    if not found.output:
        symptom.compare_computations(sides, found)
    return sides


def _search_outputs(
    request: BisectRequest, driver: Driver, job: Job, builds: list[Build], suspect: int | None
) -> ReleaseSearch:
    """The first difference between the two ends is followed. Unless told, the oldest is good."""
    ends = (builds[-1], builds[0]) if suspect == 0 else (builds[0], builds[-1])
    found = Findings(ends[0].label, ends[1].label, request.tolerance_or_default)
    sides = _compare_outputs(Sides.of(driver, job, *ends, found.tolerance), found)
    if found.output or found.computation:
        return over_outputs(sides, found, builds, request.confidence, request.thorough)
    rows = [
        Row(b, "good" if b in ends else "not run", "alike" * (b in ends), False) for b in builds
    ]
    raise _NothingToFollow(Answer("no_change", rows, notes=[*found.notes, found.what_was_compared]))


def _steps(request: BisectRequest, candidates: int) -> Callable[[], Steps]:
    floor = FLOOR_MB if (request.metric or "").endswith("_mb") else 0.0
    scan = candidates if request.thorough else COARSE_SCAN
    return partial(Steps, request.confidence, request.threshold, scan, floor)


def _search(
    request: BisectRequest, driver: Driver, job: Job, builds: list[Build], suspect: int | None
) -> ReleaseSearch:
    search: Search[Any]
    if request.outputs:
        return _search_outputs(request, driver, job, builds, suspect)
    if metric := request.metric:
        steps = _steps(request, len(builds))
        search = Search(
            over_builds(job, builds), ThisNumber(metric), lambda _: steps(), gives_way=True
        )
        return search, partial(
            number_answer, search, builds, metric, higher_is_better=request.higher_is_better
        )
    oracle = GravestFailure(picked=request.signature, suspect=suspect)
    search = edge_search(driver, job, builds, oracle, request.confidence, suspect, request.thorough)
    return search, partial(failure_answer, search, builds)


def _between_environments(
    request: BisectRequest, driver: Driver, ends: Ends, answer: Answer
) -> None:
    bad = Job(request.target, ends.bad, request.chosen_config, ends.overrides, bool(request.metric))
    good, followed = replace(bad, installation=ends.good), None
    if request.outputs:
        found = Findings(*ends.labels, request.tolerance_or_default, are_releases=False)
        sides = _compare_outputs(Sides.of(driver, bad, ends.good, ends.bad, found.tolerance), found)
        if found.output or found.computation:
            job, oracle = output_question(sides, found)
            answer.output = oracle.difference.where
            followed = BuildTester(driver, job, oracle), [*found.good_runs, *found.bad_runs]
        else:
            answer.status, answer.notes = "no_change", [*found.notes, found.what_was_compared]
    elif request.metric:
        followed = follow_number(answer, driver, good, bad, _steps(request, 2))
    else:
        followed = follow_failure(answer, driver, good, bad, request.signature)
    if followed:
        followed = replace(followed[0], confidence=request.confidence), followed[1]
        clone = Checkout.open(request.checkout) if request.checkout else None
        name_culprits(answer, good, followed, clone, blames=request.blame)


def _bisect_environments(request: BisectRequest, listen: Listener) -> Answer:
    if request.jaxlib or request.source or request.scheduler is not None:
        raise UsageError(
            "Between two environments, --jaxlib, --builds and --scheduler cannot be used.",
            "Leave them out, or give --good and --bad two releases.",
        )
    ends = request.open_ends(listen)
    answer = Answer("unfinished", [], metric=request.metric, between=ends.labels)
    with request.searching(listen) as driver:
        try:
            _between_environments(request, driver, ends, answer)
        except OutOfBudget as why:
            answer.notes.insert(0, _stopped_early(why))
    answer.runs, answer.reused = driver.runs, driver.reused
    return answer


def _stopped_early(why: OutOfBudget) -> str:
    return f"Stopped early: {why}. The same command with a larger budget goes on."


def bisect(
    request: BisectRequest,
    listen: Listener,
    on_start: Callable[[Callable[[], Answer]], None] = lambda answer_so_far: None,
) -> Answer:
    """Out of budget, the answer holds what is known so far."""
    if not all(end is None or names_a_release(end) for end in (request.good, request.bad)):
        return _bisect_environments(request, listen)
    builds, suspect = _range(request)
    clone = Checkout.open(request.checkout) if request.checkout else None
    overrides = carrying(request.target, request.overrides, saying_to(listen))
    job = Job(request.target, None, request.chosen_config, overrides, bool(request.metric))
    answer_of: Callable[[Status | None], Answer] | None = None
    with request.searching(listen) as driver:
        try:
            search, answer_of = _search(request, driver, job, builds, suspect)
            driver.recall(search)
            if driver.reused:
                listen(
                    Notice(
                        f"Using {driver.reused} stored runs of this script; --fresh ignores them."
                    )
                )
            on_start(partial(answer_of, "searching"))
            driver.run(search)
            answer = answer_of(None)
            if request.blame:
                answer.notes += name_packages(driver, search, answer.changes, request.confidence)
                for change in answer.changes:
                    tester = tester_at(driver, search, change, request.confidence)
                    answer.notes += look_below(tester, change, clone)
        except _NothingToFollow as alike:
            answer = alike.answer
        except OutOfBudget as why:
            untried = Answer("unfinished", [Row(build, "not run", "", False) for build in builds])
            answer = answer_of("unfinished") if answer_of else untried
            answer.notes.insert(0, _stopped_early(why))
    answer.package = "jaxlib" if request.jaxlib else "jax"
    answer.runs, answer.reused = driver.runs, driver.reused
    answer.notes += [] if request.metric or request.outputs else driver.patience.notes()
    if suspect is not None and answer.is_answered:
        if not answer.rows[suspect].counts_as_bad:
            answer.notes.append(f"{builds[suspect].label} was given as bad, but did not show it.")
        if request.good and answer.rows[-1 if suspect == 0 else 0].state == "bad":
            answer.notes.append(f"{request.good} was given as good, but is bad.")
    if shortfall := processor_shortfall(job.config, this_machine(), job.config.env):
        answer.notes.append(f"It may not show on this machine: {shortfall}.")
    return answer
