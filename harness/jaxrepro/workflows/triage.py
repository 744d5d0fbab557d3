"""Triage: find the failure and look at it, then search for releases and cures side by side."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.version import Version

from jaxrepro.bisect.failures import edge_search, failure_answer
from jaxrepro.corpus.source import read_source
from jaxrepro.endings import Kind
from jaxrepro.environments.environment import Environment
from jaxrepro.errors import CannotRun
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import Build, load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.validity import OutOfReach
from jaxrepro.search.axes.workarounds import workarounds_for
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.edges import Edges
from jaxrepro.search.strategies.quota import Confirm
from jaxrepro.triage import extra_runs
from jaxrepro.triage.case import Case, Step
from jaxrepro.triage.cures import CureHunt
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.triage.known import known_bugs
from jaxrepro.triage.script_dependencies import script_dependencies
from jaxrepro.workflows.bisect import DEFAULT_CONFIDENCE, look_below, mark_left_out
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener

DEFAULT_TIMEOUT_S = 60.0  # since the last visible advance
DEFAULT_REPEAT, SECONDS_FOR_REPEATS = 10, 60
Announce = Callable[[Case, Step], None]


@dataclass(frozen=True, kw_only=True)
class TriageRequest(OneTargetRequest):
    version: str | None = None
    python: str | None = None
    repeat: int | None = None
    releases: str = "all"
    workarounds: bool = True
    max_time: float = 900
    dumps: Path | None = None  # with it, one more run writes its HLO there, for the archive


def _find_failure(case: Case, job: Job, repeat: int | None, driver: Driver) -> None:
    """Alone, so that nothing of ours can be the cause."""

    def passes_needed() -> int:
        runs = search.records(0)
        is_enough = repeat is None and sum(run["wall_s"] for run in runs) > SECONDS_FOR_REPEATS
        return len(runs) if is_enough else repeat or DEFAULT_REPEAT

    axis = [replace(job, look_closely=True)]
    search = Search(axis, ThisFailure(), lambda _: Confirm(1, passes_needed), serial=True)
    try:
        driver.run(search)
    finally:
        case.runs = search.records(0)
        if failure := next((run for run in case.runs if run["signature"]), None):
            case.failure, case.failures, case.scene = failure, 1, Scene.of(failure)
            case.diagnosis = diagnose(case.scene)
            case.notes += failure["notes"]
    if trouble := next((r for r in search.results[0] if isinstance(r, Exception)), None):
        raise trouble
    if repeat is None and case.passes == len(case.runs) < DEFAULT_REPEAT:
        case.notes.append("Its runs are long, so few were made; --repeat makes more.")


def _release_search(case: Case, job: Job, builds: list[Build], driver: Driver) -> Search[Edges]:
    assert case.failure and case.failure["jax"]
    if isinstance(job.installation, Environment) and (
        needed := script_dependencies(job.target, job.installation)
    ):
        job = job.with_overrides(packages=needed)
        case.notes.append(f"Other releases ran with the {', '.join(needed)} of their day.")
    own = Version(case.failure["jax"])
    suspect = max((i for i, b in enumerate(builds) if Version(b.version) <= own), default=0)
    oracle = ThisFailure(failure_in(case.failure))
    return edge_search(driver, job, builds, oracle, DEFAULT_CONFIDENCE, suspect)


def _investigate(
    case: Case,
    job: Job,
    request: TriageRequest,
    builds: list[Build],
    driver: Driver,
    announce: Announce,
) -> None:
    assert case.failure and case.scene
    is_jaxs = not (case.diagnosis and case.diagnosis.users_own)
    if is_jaxs:
        case.known = known_bugs(case.scene)
        announce(case, "known")
    else:
        case.notes.append(
            "The stacks do not point at JAX, so no other release or workaround was tried."
        )
    known_cures = [cure for match in case.known for cure in match.cures]
    tried = workarounds_for(case.failure, known_cures) if is_jaxs and request.workarounds else []
    hunt = CureHunt(job, case.failure, tried, request.repeat)
    driver.recall(hunt.cures)  # before stored runs are let in, so that a cure is shown afresh
    driver.reuse = job.target.command is None  # a command has no fingerprint to go by
    steps: dict[Step, Search[Any]] = {"trials": hunt.cures, "rate": hunt.rate}
    if is_jaxs and builds and case.scene.jax:
        steps = {"releases": _release_search(case, job, builds, driver), **steps}
    untold = list(reversed(steps))

    def tell(*, everything: bool = False) -> None:
        # Whether a workaround is a cure depends on the rate.
        is_done = {step: search.is_finished for step, search in steps.items()}
        is_done["trials"] = is_done["rate"] = is_done["trials"] and is_done["rate"]
        for step in [each for each in untold if everything or is_done[each]]:
            take_stock()
            untold.remove(step)
            announce(case, step)

    def take_stock() -> None:
        case.runs, case.failures, case.trials = hunt.rate.records(0), hunt.failures, hunt.trials()
        if search := steps.get("releases"):
            case.releases = failure_answer(
                search, builds, None if search.is_finished else "unfinished"
            )
            mark_left_out(case.releases)

    def why_untested() -> list[str]:
        found = steps["releases"].results if "releases" in steps else []
        causes = [
            each.cause for results in found for each in results if isinstance(each, CannotRun)
        ]
        return [f"Not every release could be tested. {cause}" for cause in causes[:1]]

    try:
        driver.run(*steps.values(), on_result=tell)
    finally:
        take_stock()
        tell(everything=True)
        case.notes += [note for search in steps.values() for note in search.notes] + why_untested()
    if case.releases:
        look_below(driver, steps["releases"], case.releases, DEFAULT_CONFIDENCE, None)
        case.notes += [note for note in case.releases.notes if note not in case.notes]


def triage(request: TriageRequest, listen: Listener, announce: Announce) -> Case:
    """Out of time or interrupted, the case holds what was found."""
    job, target = request.job_in(request.version, request.python), request.target
    if not (job.config.timeout or target.is_ours):
        job = job.with_overrides(timeout_s=DEFAULT_TIMEOUT_S, waits_while_advancing=True)
    builds = [] if request.releases == "none" else select(load_table(), request.releases)
    case = Case(target.name, read_source(target.path) if target.path else None, job)
    tolerated = CannotRun, OutOfReach
    with request.driver(listen, max_seconds=request.max_time, tolerated=tolerated) as driver:
        try:
            _find_failure(case, job, request.repeat, driver)
            announce(case, "where" if case.scene else "rate")
            if case.runs[0]["jax"]:
                case.environment_info = extra_runs.environment_info(driver, job)
            if case.scene:
                _investigate(case, job, request, builds, driver, announce)
            # Last, since by now the timeout may have been learned.
            if case.failure and case.failure["kind"] == Kind.COMPILE:
                case.module = extra_runs.module_in_compiler(driver, job)
                announce(case, "module")
        except OutOfBudget:
            case.was_advancing = driver.was_advancing
            case.notes.append(f"Time ran out after {request.max_time:g} s; --max-time gives more.")
            if case.scene is None:
                announce(case, "rate")
        except KeyboardInterrupt:
            case.notes.append("The triage was interrupted, so this is incomplete.")
            case.interrupted = True
        case.notes += driver.patience.notes()
        if request.dumps and case.runs and not case.interrupted:
            case.log = extra_runs.log_and_dump(Driver(driver.executor, listen), job, request.dumps)
    return case
