"""Triage: find the symptom and look at it, then search for releases and cures side by side."""

from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from jaxrepro.bisect.below import look_below
from jaxrepro.corpus.source import read_source
from jaxrepro.errors import CannotRun, UsageError
from jaxrepro.releases.spec import find_release, select
from jaxrepro.releases.table import Build, load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.validity import OutOfReach
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.triage import extra_runs, upgrade
from jaxrepro.triage.case import Announce, Case
from jaxrepro.triage.cures import CureHunt
from jaxrepro.triage.failure import find_failure, over_failures, workarounds_for_failure
from jaxrepro.triage.known import known_bugs
from jaxrepro.triage.side_by_side import search_side_by_side
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.searches import ReleaseSearch, over_costs, over_outputs
from jaxrepro.upgrade.sides import Sides
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener

DEFAULT_TIMEOUT_S = 60.0  # since the last visible advance
DEFAULT_MAX_TIME_S = 900


@dataclass(frozen=True, kw_only=True)
class TriageRequest(OneTargetRequest):
    version: str | None = None
    python: str | None = None
    repeat: int | None = None
    releases: str = "all"
    workarounds: bool = True
    max_time: float = DEFAULT_MAX_TIME_S
    dumps: Path | None = None  # with it, one more run writes its HLO there, for the archive

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.good is None) != (self.bad is None) or (
            self.good is None and self.tolerance is not None
        ):
            raise UsageError(
                "A comparison needs both --good and --bad.",
                "Name the release on which it worked, and the one on which it does not.",
            )
        if self.good is not None and (self.version or self.python):
            raise UsageError(
                "--good and --bad already say where it runs.", "Leave out --jax and --python."
            )

    @property
    def ends(self) -> tuple[Build, Build] | None:
        if self.good is None or self.bad is None:
            return None
        if not self.target.facts.uses_jax:
            raise UsageError(f"{self.target.name} runs without jax.", "Leave out --good and --bad.")
        good, bad = (find_release(load_table(), name) for name in (self.good, self.bad))
        if good == bad:
            raise UsageError(f"--good and --bad are both {good.version}.", "Name two releases.")
        return good, bad


@dataclass
class _Triage:
    request: TriageRequest
    case: Case
    driver: Driver
    builds: list[Build]
    announce: Announce

    def of_one_side(self, job: Job) -> None:
        case = self.case
        find_failure(case, job, self.request.repeat, self.driver)
        self.announce(case, "where" if case.scene else "rate")
        if case.runs[0]["jax"]:
            case.environment_info = extra_runs.environment_info(self.driver, job)
        if case.scene and (releases := self._follow_failure(job, None)) and case.releases:
            case.notes += look_below(self.driver, releases[0], case.releases.changes)

    def _follow_failure(self, job: Job, sides: Sides | None) -> ReleaseSearch | None:
        case, driver = self.case, self.driver
        assert case.failure and case.scene
        if is_jaxs := bool(sides) or not (case.diagnosis and case.diagnosis.users_own):
            case.known = known_bugs(case.scene)
            self.announce(case, "known")
        else:
            case.notes.append(
                "The stacks do not point at JAX, so no other release or workaround was tried."
            )
        tried = workarounds_for_failure(case) if is_jaxs and self.request.workarounds else []
        if sides and self.request.workarounds:
            tried = upgrade.more_workarounds(sides, case, tried)
        hunt = CureHunt(job, case.failure, tried, self.request.repeat)
        driver.recall(hunt.cures)  # before stored runs are let in, so that a cure is shown afresh
        driver.reuse = job.target.command is None and not sides  # a command has no fingerprint
        has_releases = is_jaxs and self.builds and case.scene.jax
        releases = over_failures(case, job, self.builds, driver) if has_releases else None
        search_side_by_side(case, driver, hunt, releases, self.announce)
        return releases

    def _follow_silent_symptom(self, sides: Sides, found: Findings) -> ReleaseSearch | None:
        # It is defined by the good side, so it is followed from there through the bad one.
        good, is_upgrade = Version(found.good), Version(found.good) < Version(found.bad)
        builds = [
            b
            for b in self.builds
            if Version(b.version) == good or (Version(b.version) > good) == is_upgrade
        ]
        hunt = upgrade.silent_hunt(sides, self.case, is_wanted=self.request.workarounds)
        over = over_outputs if found.symptom is Symptom.OUTPUT else over_costs
        releases = over(sides, found, builds) if builds else None
        search_side_by_side(self.case, self.driver, hunt, releases, self.announce)
        return releases

    def of_two_sides(self, job: Job, ends: tuple[Build, Build]) -> None:
        case, driver, tolerance = self.case, self.driver, self.request.tolerance_or_default
        found = case.upgrade = Findings(ends[0].version, ends[1].version, tolerance)
        driver.learns_timeout = False
        sides = Sides.of(driver, job, *ends, tolerance)
        try:
            sides, have_passed = symptom.first_runs(sides, found, self.request.repeat)
            if have_passed:
                symptom.find_silent_symptom(sides, found)
        finally:
            case.runs = found.bad_runs
            if found.good_runs:
                self.announce(case, "symptom")
        if not found.symptom:
            return
        if not found.symptom.is_silent:
            driver.take_as_run(sides.bad, found.bad_runs)
            find_failure(case, sides.bad, 1, driver)
            self.announce(case, "where")
        case.environment_info = extra_runs.environment_info(driver, sides.bad)
        upgrade.explain(observing := symptom.for_observing(sides, found), found)
        self.announce(case, "cause")
        if self.builds:
            self.builds = [b for b in load_table().releases if b in (*self.builds, *ends)]
        if found.symptom.is_silent:
            releases = self._follow_silent_symptom(observing, found)
        else:
            driver.learns_timeout = True
            releases = self._follow_failure(sides.bad, observing)
        upgrade.replay_the_change(observing, case, ends)
        if releases and case.releases:
            case.notes += look_below(
                driver, releases[0], upgrade.changes_between(found, case.releases.changes)
            )
        self.announce(case, "side")


def triage(request: TriageRequest, listen: Listener, announce: Announce) -> Case:
    """Out of time or interrupted, the case holds what was found."""
    ends, target = request.ends, request.target
    job = request.job_in(ends[1].version if ends else request.version, request.python)
    if not (job.config.timeout or target.is_ours):
        timeout_s = request.max_time if ends else DEFAULT_TIMEOUT_S  # the good side is known to end
        job = job.with_overrides(timeout_s=timeout_s, waits_while_advancing=True)
    builds = [] if request.releases == "none" else select(load_table(), request.releases)
    case = Case(target.name, read_source(target.path) if target.path else None, job)
    tolerated = CannotRun, OutOfReach
    with request.driver(listen, max_seconds=request.max_time, tolerated=tolerated) as driver:
        steps = _Triage(request, case, driver, builds, announce)
        try:
            if ends:
                steps.of_two_sides(job, ends)
            else:
                steps.of_one_side(job)
        except OutOfBudget:
            case.was_advancing = driver.was_advancing
            case.notes.append(f"Time ran out after {request.max_time:g} s; --max-time gives more.")
            if not (case.scene or (case.upgrade and case.upgrade.good_runs)):
                announce(case, "rate")
        except KeyboardInterrupt:
            case.notes.append("The triage was interrupted, so this is incomplete.")
            case.interrupted = True
        case.notes += case.upgrade.notes if case.upgrade else driver.patience.notes()
        if request.dumps and case.runs and not case.interrupted:
            job = job.observed_by("private_files") if ends else job
            case.log = extra_runs.log_and_dump(Driver(driver.executor, listen), job, request.dumps)
    return case
