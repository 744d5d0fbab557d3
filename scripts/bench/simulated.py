"""Made-up programs on a virtual clock, under the real workflows, driver and strategies."""

import heapq
import itertools
import random
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from unittest import mock

from packaging.requirements import Requirement

from jaxrepro.diagnose.bisect import bisect
from jaxrepro.diagnose.bisect_request import BisectRequest
from jaxrepro.diagnose.locate.answer import Answer
from jaxrepro.diagnose.one_target import OneTargetRequest
from jaxrepro.diagnose.packages.mixtures import Installed, Mixtures
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.request import TriageRequest
from jaxrepro.diagnose.triage.steps import triage
from jaxrepro.envs.inventory import Inventory, Package
from jaxrepro.envs.projects.pinning import exact_build
from jaxrepro.envs.releases.table import Build
from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.programs.targets import command_target
from jaxrepro.run.executors.executor import Dropped, Ended, Executor, Task
from jaxrepro.run.job import Job
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import Record
from jaxrepro.run.recording import new_record
from jaxrepro.run.requests.request import Listener
from jaxrepro.run.store.files import Store
from jaxrepro.run.verdict.outcome import Verdict
from jaxrepro.run.verdict.stacks import Stack

RUN_S = 2.0
TARGET = replace(command_target("train"), origin="corpus")  # so it has no files or packages
FILES = {"good": "old.txt", "bad": "new.txt"}
LIBRARIES = [f"library{number}" for number in range(12)]  # each goes from version 1 to 2


@dataclass(frozen=True)
class Attempt:
    """What a made-up program knows of its run."""

    job: Job
    installed: dict[str, str]
    has_company: bool  # another run is under way
    random: random.Random

    def patch(self, package: str = "jax") -> int:
        """Give the last number of a version: 38 for 0.4.38."""
        return int(self.installed[package].split(".")[2])


@dataclass(frozen=True)
class Ending:
    """How a run would end. One that takes longer than its timeout ends there, as a hang."""

    outcome: Outcome = Outcome.PASS
    kind: str | None = None
    message: str = ""
    seconds: float = RUN_S
    stacks: Sequence[Stack] = ()
    metrics: dict[str, float] = field(default_factory=dict)
    backend: str | None = None


DEADLOCK = Ending(Outcome.HANG, Kind.DEADLOCK)
Program = Callable[[Attempt], Ending]


@cache
def _record_of(outcome: Outcome, kind: str | None, message: str) -> Record:
    return new_record(Job(TARGET, _listed(1)), Verdict(outcome, kind, message), Scrubber())


class Simulated(Executor):
    """Runs a made-up program on a virtual clock. The order in which runs end varies by chance."""

    def __init__(
        self, program: Program, seed: object, slots: int = 2, store: Store | None = None
    ) -> None:
        self._clock, self._program, self._random = 0.0, program, random.Random(str(seed))
        self._slots = slots
        self._due: list[tuple[float, int, Task, Record]] = []
        self._cancelled: set[Task] = set()
        self._numbers = itertools.count()
        super().__init__(store)

    @property
    def slots(self) -> int:
        return self._slots

    def now(self) -> float:
        return self._clock

    def had_these_inputs(self, job: Job, record: Record) -> bool:
        return False

    def cancel(self, task: Task) -> None:
        self._cancelled.add(task)

    def _enqueue(self, task: Task) -> None:
        job, build = task.job, task.job.installation
        assert isinstance(build, Build)
        ending = self._program(Attempt(job, build.pins, bool(self._due), self._random))
        if ending.seconds >= (timeout_s := job.limits.timeout_s):
            ending = Ending(Outcome.HANG, Kind.BUSY, seconds=timeout_s, stacks=ending.stacks)
        record = _record_of(ending.outcome, ending.kind, ending.message).copy()
        record |= {"id": uuid.uuid4().hex[:12], "key": job.key, "alone": job.alone}
        record |= {"jax": build.version, "packages": build.pins, "metrics": ending.metrics}
        record |= {"wall_s": ending.seconds, "cpu_s": ending.seconds, "timeout_s": timeout_s}
        record |= {"stacks": list(ending.stacks), "backend": ending.backend}
        record["settings"] = {**record["settings"], "options": job.config.options}
        ends_at = self._clock + ending.seconds * self._random.uniform(0.8, 1.2)
        heapq.heappush(self._due, (ends_at, next(self._numbers), task, record))

    def _is_busy(self) -> bool:
        return bool(self._due)

    def _poll(self, timeout_s: float) -> Ended | None:
        if entry := next((each for each in self._due if each[2] in self._cancelled), None):
            self._due.remove(entry)
            heapq.heapify(self._due)
            return Dropped(entry[2])
        if self._due[0][0] > self._clock + RUN_S * 2:  # so that a budget can end a long run
            self._clock += RUN_S
            return None
        self._clock, _, task, record = heapq.heappop(self._due)
        return self._keep(task, record)


def _listed(version: int) -> Build:
    pins = {"jax": "0.4.38", "jaxlib": "0.4.38"} | dict.fromkeys(LIBRARIES, str(version))
    wanted = {name: Requirement(f"{name}=={each}") for name, each in pins.items()}
    return exact_build(wanted, "3.11", {}, FILES["good" if version == 1 else "bad"])


def _installed_for(job: Job) -> Installed:
    build = job.installation
    assert isinstance(build, Build)
    packages = {
        name: Package(name, version, provides=frozenset([name]))
        for name, version in build.pins.items()
    }
    return Installed(build.label, Inventory("3.11", packages), {}, False, job)


@contextmanager
def _simulating(program: Program, seed: object) -> Iterator[None]:
    """Nothing is installed or run. Runs are stored only for a request that names `results`."""

    @contextmanager
    def executor(request: OneTargetRequest, store: Store | None, *_: object) -> Iterator[Executor]:
        yield Simulated(program, seed, request.jobs or 1, store)

    def both_jobs(request: OneTargetRequest, listen: Listener) -> tuple[Job, Job]:
        if request.good != FILES["good"]:
            return real_jobs(request, listen)
        job = Job(request.target, None, overrides=request.overrides)
        return job.on(_listed(1)), job.on(_listed(2))

    real_jobs, index = OneTargetRequest.both_jobs, mock.Mock()
    index.with_settings.return_value.versions_between.return_value = []
    with (
        mock.patch.multiple(
            OneTargetRequest,
            executor=executor,
            writable_store=lambda request, _: request.results and Store(request.results),
            both_jobs=both_jobs,
        ),
        mock.patch("jaxrepro.diagnose.triage.matching.load_corpus", list),
        mock.patch("jaxrepro.diagnose.symptoms.failure.failures_on", lambda jax: []),
        mock.patch.object(Installed, "of", _installed_for),
        mock.patch.object(Mixtures, "resolver", lambda *_: index),
    ):
        yield


def triaged(program: Program, seed: object = 0, jobs: int = 2, **flags: Any) -> Case:
    """Triage a made-up program. Its runs have no outputs, so two sides are never alike."""
    with _simulating(program, seed):
        return triage(TriageRequest(target=TARGET, jobs=jobs, **flags), lambda event: None)


def bisected(program: Program, seed: object = 0, jobs: int = 2, **flags: Any) -> Answer:
    with _simulating(program, seed):
        return bisect(BisectRequest(target=TARGET, jobs=jobs, **flags), lambda event: None)


@dataclass(frozen=True)
class Bug:
    """It deadlocks at this rate on some versions of one package, or with no package, everywhere."""

    rate: float
    package: str | None = None
    versions: tuple[str, ...] = ("2",)

    def __call__(self, run: Attempt) -> Ending:
        is_there = self.package is None or run.installed[self.package] in self.versions
        return DEADLOCK if is_there and run.random.random() < self.rate else Ending()
