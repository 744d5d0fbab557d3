"""Runs one target on the builds that a search asks for: within a budget, reusing stored runs."""

import contextlib
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target
from jaxrepro.environments.cache import is_built, lease
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.errors import Cancelled, CannotInstall, JaxreproError, Trouble
from jaxrepro.runner.applicability import reason_to_skip
from jaxrepro.runner.job import Installation, Job, Overrides
from jaxrepro.runner.record import Record
from jaxrepro.runner.recording import scrubber_for
from jaxrepro.runner.run import run_job
from jaxrepro.store.files import Store
from jaxrepro.sweep.executor import Executor
from jaxrepro.sweep.pool import Done, Notice, NotRun
from jaxrepro.sweep.resume import stored_runs

DEFAULT_MAX_RUNS = 1000
INSTALL_S = 7.0
FIRST_GUESS_RUN_S = 2.0

Result = Record | CannotInstall


class OutOfBudget(Exception):
    pass


@dataclass
class Budget:
    """Checked between runs: one in flight is never cut short."""

    runs: int | None = None
    seconds: float | None = None
    began: float = field(default_factory=time.monotonic)
    used: int = 0

    def spend(self) -> None:
        if self.runs is not None and self.used >= self.runs:
            raise OutOfBudget(f"the budget of {self.runs} runs is used up")
        if self.seconds is not None and time.monotonic() - self.began >= self.seconds:
            raise OutOfBudget(f"the budget of {self.seconds:g} s is used up")
        self.used += 1


@dataclass
class Lab:
    target: Target
    config: Config
    overrides: Overrides
    store: Store
    budget: Budget = field(default_factory=Budget)
    since: str = ""  # stored runs that started before this are not used
    alone: bool = False  # it measures, so nothing else may run, not even an install
    say: Callable[[str], None] = lambda message: None
    stop: threading.Event = field(default_factory=threading.Event)
    cluster: Executor | None = None  # without one, it runs here
    reused: int = 0
    _seconds: list[float] = field(default_factory=list)
    _built: set[str] = field(default_factory=set)
    _machines: set[str] = field(default_factory=set)
    _installer: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        if self._installer:
            self._installer.join()

    def job(self, place: Installation) -> Job:
        return Job(self.target, place, self.config, self.overrides, self.alone)

    def stored(self, places: Sequence[Installation]) -> list[list[Record]]:
        jobs = [self.job(place) for place in places]
        found = stored_runs(self.store, jobs, any_machine=bool(self.cluster))
        if self.cluster and self.alone:
            found.clear()  # they may be from another worker, and numbers compare only within one
        records = [[r for r in found[job.key] if r["started"] >= self.since] for job in jobs]
        self.reused += sum(map(len, records))
        return records

    def run(self, place: Installation) -> Result:
        self.budget.spend()
        try:
            record = self._run_and_store(self.job(place))
        except CannotInstall as trouble:
            self.budget.used -= 1
            return CannotInstall(scrubber_for(self.job(place)).text(trouble.cause))
        self._seconds.append(record["wall_s"])
        return record

    def _run_and_store(self, job: Job) -> Record:
        if self.cluster is None:
            self.store.append(record := run_job(job, self.stop, self._announce))
            return record
        for event in self.cluster.run([job]):
            if isinstance(event, Notice):
                self.say(event.text)
            elif isinstance(event, NotRun):
                raise event.trouble
            elif isinstance(event, Done):
                record = event.record
        self._machines.add(record["machine"]["id"])
        if self.alone and len(self._machines) > 1:
            raise Trouble(
                "The cluster changed, and timings from two machines do not compare.",
                "Start the search again.",
            )
        return record

    def cost(self, place: Installation) -> float:
        """Seconds that a run there will take, its install included."""
        run_s = statistics.median(self._seconds or [FIRST_GUESS_RUN_S])
        return max(run_s, 0.05) + INSTALL_S * bool(self._to_install(place))

    def prepare(self, place: Installation) -> None:
        """Install in the background, unless an install is under way."""
        busy = self.alone or (self._installer and self._installer.is_alive())
        if not busy and (spec := self._to_install(place)):
            self._installer = threading.Thread(target=self._install, args=[spec])
            self._installer.start()

    def _to_install(self, place: Installation) -> EnvSpec | None:
        if self.cluster:
            return None
        spec = (job := self.job(place)).environment
        if not isinstance(spec, EnvSpec) or spec.name in self._built or reason_to_skip(job):
            return None
        if is_built(spec):
            self._built.add(spec.name)
            return None
        return spec

    def _install(self, spec: EnvSpec) -> None:
        # If it matters, the run that needs it meets the same trouble and reports it.
        with (
            contextlib.suppress(JaxreproError, Cancelled, OSError),
            lease(spec, self.stop, self._announce),
        ):
            pass

    def _announce(self, spec: EnvSpec) -> None:
        self.say(f"installing {spec.title}")
