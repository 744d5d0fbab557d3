"""The steps of a triage, each announced as it ends, all within a time budget."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from packaging.version import Version

from jaxrepro.bisect.bisection import bisect
from jaxrepro.bisect.failures import FailureBisection, Question
from jaxrepro.bisect.lab import Budget, Lab
from jaxrepro.bisect.readings import failure_in, read_failure
from jaxrepro.bisect.search import Reading
from jaxrepro.endings import Kind, Outcome
from jaxrepro.environments.environment import Environment
from jaxrepro.errors import Cancelled, CannotInstallAnything
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.runner.watch import StillAdvancing
from jaxrepro.store.files import Store
from jaxrepro.triage.case import Case, Step
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.triage.known import known_bugs
from jaxrepro.triage.observe import Observer
from jaxrepro.triage.script_dependencies import script_dependencies
from jaxrepro.triage.workarounds import candidates, passes_needed, try_workaround

DEFAULT_REPEAT, SECONDS_FOR_REPEATS = 10, 60
ENOUGH_FAILURES = 5
MAX_RUNS_FOR_A_RATE = 40
# Of the time that is left, so that a slow step cannot starve the ones after it.
RATE_SHARE, RELEASES_SHARE = 0.15, 0.5


@dataclass
class Triage:
    case: Case
    job: Job
    store: Store
    releases: list[Build]  # those to search; none to leave that step out
    repeat: int | None  # passes after which the script is called healthy, if the user says
    try_workarounds: bool
    deadline: float
    announce: Callable[[Step], None]
    say: Callable[[str], None]

    def run(self) -> None:
        case = self.case
        with self._within(1, "the first runs") as observer:
            self._find_failure(observer)
        with self._within(1, "jax.print_environment_info()") as observer:
            if case.runs and case.runs[0]["jax"]:
                case.environment_info = observer.environment_info()
        if case.scene is None:
            self.announce("rate")
            return
        with self._within(RATE_SHARE, "the failure rate") as observer:
            self._measure_rate(observer)
        self.announce("rate")
        if case.diagnosis and case.diagnosis.users_own:
            case.notes.append(
                "The stacks do not point at JAX, so no other release or workaround was tried."
            )
            return
        case.known = known_bugs(case.scene)
        self.announce("known")
        if self.releases and case.scene.jax:
            with self._within(
                RELEASES_SHARE if self.try_workarounds else 1, "the search over releases"
            ) as observer:
                self._search_releases(observer.stop)
            self.announce("releases")
        with self._within(1, "the workarounds") as observer:
            needed = passes_needed(case.failures, case.passes)
            for workaround in candidates(case.scene) if self.try_workarounds else []:
                case.trials.append(
                    try_workaround(
                        workaround, self.job, needed, lambda job: self._kept(observer.run(job))
                    )
                )
                self.announce("trial")

    @contextlib.contextmanager
    def _within(self, share: float, what: str) -> Iterator[Observer]:
        stop, seconds = threading.Event(), share * (self.deadline - time.monotonic())
        timer = threading.Timer(seconds, stop.set)
        timer.start()
        try:
            yield Observer(self.job, stop, self.say)
        except Cancelled as cancelled:
            self.case.was_advancing |= isinstance(cancelled, StillAdvancing)
            self.case.notes.append(f"Time ran out during {what}; --max-time gives more.")
        finally:
            timer.cancel()

    def _kept(self, record: Record) -> Record:
        self.store.append(record)
        return record

    def _find_failure(self, observer: Observer) -> None:
        case = self.case
        while not self._has_passed_enough():
            record, advice = observer.run_and_look()
            case.runs.append(record)
            if record["signature"]:
                case.failure, case.failures = record, 1
                try:
                    self._read_scene()
                    if record["outcome"] == Outcome.CRASH and record["kind"] != Kind.MEMORY:
                        advice = observer.add_crash_stacks(record)
                    elif record["kind"] == Kind.COMPILE:
                        self.say("It is in the compiler. One more run will name the module.")
                        case.module = observer.module_in_compiler()
                finally:
                    case.notes += filter(None, [*record["notes"], advice])
                    self._kept(record)
                    self._read_scene()
                    self.announce("where")
                return
            if self._kept(record)["outcome"] == Outcome.SKIP:
                return

    def _has_passed_enough(self) -> bool:
        runs = self.case.runs
        if len(runs) >= (self.repeat or DEFAULT_REPEAT):
            return True
        if self.repeat is None and sum(run["wall_s"] for run in runs) > SECONDS_FOR_REPEATS:
            self.case.notes.append("Its runs are long, so few were made; --repeat makes more.")
            return True
        return False

    def _read_scene(self) -> None:
        assert self.case.failure
        self.case.scene = Scene.of(self.case.failure)
        self.case.diagnosis = diagnose(self.case.scene)

    def _measure_rate(self, observer: Observer) -> None:
        case = self.case
        assert case.failure
        while case.failures < ENOUGH_FAILURES and len(case.runs) < max(
            self.repeat or 0, MAX_RUNS_FOR_A_RATE
        ):
            case.runs.append(record := self._kept(observer.run(self.job)))
            case.failures += read_failure(record, failure_in(case.failure)) is Reading.BAD

    def _search_releases(self, stop: threading.Event) -> None:
        case, job, overrides = self.case, self.job, self.job.overrides
        assert case.failure and case.failure["jax"]
        if isinstance(job.installation, Environment) and (
            carried := script_dependencies(job.target, job.installation)
        ):
            overrides = replace(overrides, packages=carried)
            case.notes.append(f"Other releases ran with the {', '.join(carried)} of their day.")
        own = Version(case.failure["jax"])
        suspect = max(
            (i for i, r in enumerate(self.releases) if Version(r.version) <= own), default=0
        )
        since = min(record["started"] for record in case.runs) if job.target.command else ""
        with Lab(
            job.target,
            job.stated,
            overrides,
            self.store,
            Budget(),
            since=since,
            say=self.say,
            stop=stop,
        ) as lab:
            question = Question(suspect=suspect, failure=failure_in(case.failure))
            search = FailureBisection(lab, self.releases, question)
            try:
                case.releases = bisect(lab, search, question.confidence, lambda *_: None)
            except CannotInstallAnything as trouble:
                case.notes.append(f"The search over releases stopped. {trouble.cause}")
            finally:
                case.releases = case.releases or search.answer("unfinished")
