"""Triage: find the symptom and look at it, then search for releases and cures side by side."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from jaxrepro.corpus.targets import load_corpus
from jaxrepro.endings import Outcome
from jaxrepro.environments.environment import Environment
from jaxrepro.errors import CannotRun, UsageError
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import Build, load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.validity import OutOfReach
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.tester import BuildTester
from jaxrepro.triage import extra_runs, packages, upgrade
from jaxrepro.triage.case import Announce, Case
from jaxrepro.triage.cures import CureHunt
from jaxrepro.triage.failure import (
    failure_tester,
    find_failure,
    over_failures,
    workarounds_for_failure,
)
from jaxrepro.triage.known import failures_on, known_bugs
from jaxrepro.triage.profile import (
    SILENT,
    Profile,
    matches_by_call,
    narrowed,
    own_match,
    silent_matches,
)
from jaxrepro.triage.side_by_side import search_side_by_side
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.upgrade.searches import ReleaseSearch, over_costs, over_outputs
from jaxrepro.upgrade.sides import Sides
from jaxrepro.workflows.ends import Ends
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener, saying_to
from jaxrepro.workflows.starting_point import packing_for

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
        if self.good is None and (self.bad is not None or self.tolerance is not None):
            raise UsageError(
                "A comparison needs both --good and --bad.",
                "Name the release or the environment in which it worked with --good.",
            )
        if self.good is not None and (self.version or self.python):
            raise UsageError(
                "--good and --bad already say where it runs.", "Leave out --jax and --python."
            )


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
        if case.scene:
            job = self._carrying(job)
            with self._announcing_releases():
                if releases := self._follow_failure(job, None):
                    packages.look_at_edges(case, self.driver, releases[0], None)
                    self._try_newer_libraries(failure_tester(self.driver, job, case))
            self._match_by_profile()

    def _match_by_profile(self) -> None:
        case = self.case
        if not (profile := Profile.of(case)):
            return
        if case.known:
            case.known = narrowed(case.known, profile)
            self.announce(case, "family")
        else:
            itself = own_match(profile, self.request.target)
            case.known = itself or silent_matches(profile, load_corpus())
            if profile.category in SILENT:
                self.announce(case, "known")

    def _carrying(self, job: Job) -> Job:
        """From the user's environment, now that a run has shown what it imports."""
        is_users = isinstance(job.installation, Environment) and not job.target.is_ours
        if not (is_users and self.builds and self.case.runs[0]["jax"]):
            return job
        assert isinstance(job.installation, Environment)
        packing = packing_for(job.target, job.overrides, saying_to(self.driver.listen))
        carried = packing.pack(job.installation, self.case.runs[0].get("imports", ()))
        return job.with_overrides(carried=carried)

    @contextmanager
    def _announcing_releases(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.case.releases:
                self.announce(self.case, "releases")

    def _follow_failure(self, job: Job, sides: Sides | None) -> ReleaseSearch | None:
        case, driver = self.case, self.driver
        assert case.failure and case.scene
        is_jaxs = bool(sides) or not (case.diagnosis and case.diagnosis.users_own)
        # No flag brings back a name, or mends another package.
        may_have_a_cure = is_jaxs and not (case.missing_name or case.is_another_packages)
        if may_have_a_cure:
            failures = failures_on(case.scene.jax)
            case.known = known_bugs(case.scene, failures, case.source)
            case.known = case.known or matches_by_call(case, failures)
            if case.known or case.scene.outcome is not Outcome.FAIL:  # that one may match later
                self.announce(case, "known")
        elif not is_jaxs:
            case.notes.append(
                "The stacks do not point at JAX, so no other release or workaround was tried."
            )
        tried = []
        if may_have_a_cure and self.request.workarounds:
            tried = workarounds_for_failure(case)
            tried = upgrade.more_workarounds(sides, case, tried) if sides else tried
        hunt = CureHunt(job, case.failure, tried, self.request.repeat)
        driver.recall(hunt.cures)  # before stored runs are let in, so that a cure is shown afresh
        driver.reuse = job.target.has_fingerprint and not sides
        has_releases = is_jaxs and self.builds and case.scene.jax
        releases = over_failures(case, job, self.builds, driver) if has_releases else None
        search_side_by_side(case, driver, hunt, releases, self.announce)
        return releases

    def _follow_silent_symptom(self, sides: Sides, found: Findings) -> ReleaseSearch | None:
        releases, is_wanted = None, self.request.workarounds and not self.case.is_another_packages
        hunt = upgrade.silent_hunt(sides, self.case, is_wanted=is_wanted)
        if self.builds:
            # It is defined by the good side, so it is followed from there through the bad one.
            good, is_upgrade = Version(found.good), Version(found.good) < Version(found.bad)
            builds = [
                b
                for b in self.builds
                if Version(b.version) == good or (Version(b.version) > good) == is_upgrade
            ]
            over = over_outputs if found.symptom is Symptom.OUTPUT else over_costs
            releases = over(sides, found, builds)
        search_side_by_side(self.case, self.driver, hunt, releases, self.announce)
        return releases

    def _try_newer_libraries(self, tester: BuildTester) -> None:
        if self.request.workarounds:
            packages.try_newer_libraries(self.case, tester)

    def _compare(self, job: Job, ends: Ends) -> Sides | None:
        """Returns the sides, if there is a symptom."""
        case, driver, tolerance = self.case, self.driver, self.request.tolerance_or_default
        found = case.upgrade = Findings(*ends.labels, tolerance, ends.are_releases)
        driver.learns_timeout = False
        sides = Sides.of(driver, job, ends.good, ends.bad, tolerance)
        try:
            sides, have_passed = symptom.first_runs(sides, found, self.request.repeat)
            if have_passed:
                symptom.find_silent_symptom(sides, found)
        finally:
            case.runs = found.bad_runs
            if found.good_runs:
                self.announce(case, "symptom")
        return sides if found.symptom else None

    def of_two_sides(self, job: Job, ends: Ends) -> None:
        case, driver, sides = self.case, self.driver, self._compare(job, ends)
        if not (sides and (found := case.upgrade) and found.symptom):
            return
        if not found.symptom.is_silent:
            driver.take_as_run(sides.bad, found.bad_runs)
            find_failure(case, sides.bad, 1, driver)
            self.announce(case, "where")
        case.environment_info = extra_runs.environment_info(driver, sides.bad)
        upgrade.explain(observing := symptom.for_observing(sides, found), found)
        self.announce(case, "cause")
        driver.learns_timeout = not found.symptom.is_silent
        if self.builds and not ends.are_releases:
            with self._announcing_releases():
                searched = observing if found.symptom.is_silent else sides
                packages.between_environments(case, searched, found)
                self._try_newer_libraries(upgrade.tester_for(searched, case))
        wanted = (*self.builds, ends.good, ends.bad) if self.builds and ends.are_releases else ()
        self.builds = [build for build in load_table().releases if build in wanted]
        with self._announcing_releases() if ends.are_releases else nullcontext():
            if found.symptom.is_silent:
                releases = self._follow_silent_symptom(observing, found)
            else:
                releases = self._follow_failure(sides.bad, observing)
            if releases:
                packages.look_at_edges(case, driver, releases[0], observing)
                self._try_newer_libraries(upgrade.tester_for(observing, case))
            elif ends.are_releases:
                upgrade.replay_the_change(observing, case)
        self.announce(case, "side")
        self._match_by_profile()


def _with_stated_sides(request: TriageRequest) -> TriageRequest:
    """A reproducer of a slowdown or a memory fault passes, so it takes its control to show it."""
    config = request.chosen_config
    if not (request.target.is_ours and config.costs) or request.good or request.python:
        return request
    newest_first = reversed(select(load_table(), request.version or "all"))
    for release in newest_first:
        for cost in config.costs_on(release.version):
            return replace(request, version=None, good=cost.control, bad=release.version)
    return request


def triage(request: TriageRequest, listen: Listener, announce: Announce) -> Case:
    """Out of time or interrupted, the case holds what was found."""
    request = _with_stated_sides(request)
    target, ends = request.target, None if request.good is None else request.open_ends(listen)
    if ends:
        job = Job(target, ends.bad, request.chosen_config, ends.overrides)
    else:
        job = request.job_in(request.version, request.python, listen)
    job = job.patient(request.max_time) if ends else job.patient()  # the good side is known to end
    builds = [] if request.releases == "none" else select(load_table(), request.releases)
    case = Case(target.name, target.source, job)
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
        except CannotRun as trouble:
            if not (case.scene or (case.upgrade and case.upgrade.symptom)):
                raise
            case.notes.append(f"It could not go on. {Scrubber().text(trouble.cause)}")
        except KeyboardInterrupt:
            case.notes.append("The triage was interrupted, so this is incomplete.")
            case.interrupted = True
        case.notes += case.upgrade.notes if case.upgrade else driver.patience.notes()
        if request.dumps and case.runs and not case.interrupted:
            job = job.observed_by("private_files") if ends else job
            case.log = extra_runs.log_and_dump(Driver(driver.executor, listen), job, request.dumps)
    return case
