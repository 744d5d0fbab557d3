"""A whole bisection: over the builds, then for each change to the package and the commit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from packaging.version import Version

from jaxrepro.bisect.answer import Answer, Status
from jaxrepro.bisect.blame import BuildTester, blame
from jaxrepro.bisect.commits import NoCommit, find_commit
from jaxrepro.bisect.failures import edge_search, failure_answer, runs_on_bad_builds
from jaxrepro.bisect.numbers import number_answer
from jaxrepro.errors import UsageError
from jaxrepro.machine import this_machine
from jaxrepro.releases.checkout import Checkout
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import Build, ReleaseTable, load_table
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.failure import GravestFailure, ThisFailure
from jaxrepro.search.oracles.number import SideOfStep, ThisNumber
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.steps import Steps, Threshold
from jaxrepro.stats.passes import passes_needed
from jaxrepro.sweep.executor import Notice
from jaxrepro.sweep.judge import processor_shortfall
from jaxrepro.workflows.installations import candidate_builds
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener

DEFAULT_MAX_RUNS = 1000
DEFAULT_CONFIDENCE = 0.95
FLOOR_MB = 2.0  # what an allocator's whims add or take


@dataclass(frozen=True, kw_only=True)
class BisectRequest(OneTargetRequest):
    spec: str | None = None
    good: str | None = None
    bad: str | None = None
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
        if self.scheduler is not None and self.checkout:
            raise UsageError(
                "Workers cannot use this machine's --checkout.", "Leave out --scheduler."
            )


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


def mark_left_out(answer: Answer) -> None:
    """Neighbours in a comma list need not be neighbouring releases."""
    searched = {row.build.version for row in answer.rows}
    others = [r.version for r in load_table().releases if r.version not in searched]
    for change in answer.changes:
        low, high = Version(change.before.version), Version(change.after.version)
        change.left_out = [version for version in others if low < Version(version) < high]


def look_below(
    driver: Driver, search: Search[Any], answer: Answer, confidence: float, clone: Checkout | None
) -> None:
    """For each change, whether it is jax's or jaxlib's, and with a clone its commit."""
    for change in answer.changes:
        if answer.metric and change.levels:
            good, bad = change.levels if change.direction == "broke" else change.levels[::-1]
            tester = BuildTester(driver, search.axis[0], SideOfStep(answer.metric, good, bad), 1)
        else:
            oracle = search.oracle
            assert isinstance(oracle, ThisFailure)
            needed = passes_needed(runs_on_bad_builds(search), 1 - confidence)
            followed = ThisFailure(oracle.followed, oracle.picked)
            tester = BuildTester(driver, search.axis[0], followed, needed)
        try:
            change.blame = blame(tester, change)
            if clone and change.blame.package in ("jax", None):
                find_commit(tester, clone, change, confidence)
        except NoCommit as why:
            answer.notes.append(f"No commit was found for {change.after.label}: {why}.")
        except OutOfBudget as why:
            answer.notes.append(f"The search below {change.after.label} stopped early: {why}.")


def bisect(
    request: BisectRequest,
    listen: Listener,
    on_start: Callable[[Callable[[], Answer]], None] = lambda answer_so_far: None,
) -> Answer:
    """Out of budget, the answer holds what is known so far."""
    builds, suspect = _range(request)
    clone, metric = Checkout.open(request.checkout) if request.checkout else None, request.metric
    job = Job(request.target, None, request.chosen_config, request.overrides, alone=bool(metric))
    reuse = request.target.command is None if request.reuse is None else request.reuse
    budget = {"max_runs": request.max_runs, "max_seconds": request.max_time or math.inf}
    with request.driver(listen, reuse=reuse, **budget) as driver:
        search: Search[Any]
        answer_of: Callable[[Status | None], Answer]
        if metric:
            floor = FLOOR_MB if metric.endswith("_mb") else 0.0
            steps = partial(
                Steps, request.confidence, request.threshold, try_all=request.thorough, floor=floor
            )
            search = Search(over_builds(job, builds), ThisNumber(metric), lambda _: steps())
            answer_of = partial(
                number_answer, search, builds, higher_is_better=request.higher_is_better
            )
        else:
            oracle = GravestFailure(picked=request.signature, suspect=suspect)
            search = edge_search(
                driver, job, builds, oracle, request.confidence, suspect, request.thorough
            )
            answer_of = partial(failure_answer, search, builds)
        driver.recall(search)
        if driver.reused:
            listen(
                Notice(
                    f"Using {driver.reused} stored runs of the same script; --fresh ignores them."
                )
            )
        on_start(lambda: answer_of("searching"))
        try:
            driver.run(search)
            answer = answer_of(None)
            if request.blame:
                look_below(driver, search, answer, request.confidence, clone)
        except OutOfBudget as why:
            answer = answer_of("unfinished")
            answer.notes.insert(
                0, f"Stopped early: {why}. The same command with a larger budget goes on."
            )
    answer.package = "jaxlib" if request.jaxlib else "jax"
    answer.runs, answer.reused = driver.runs, driver.reused
    answer.notes += [] if metric else driver.patience.notes()
    mark_left_out(answer)
    if suspect is not None and answer.is_answered:
        if not answer.rows[suspect].counts_as_bad:
            answer.notes.append(f"{builds[suspect].label} was given as bad, but did not show it.")
        if request.good and answer.rows[-1 if suspect == 0 else 0].state == "bad":
            answer.notes.append(f"{request.good} was given as good, but is bad.")
    if shortfall := processor_shortfall(job.config, this_machine(), job.config.env):
        answer.notes.append(f"It may not show on this machine: {shortfall}.")
    return answer
