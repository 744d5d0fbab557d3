"""Run jobs side by side, as far as the cores and the memory allow."""

import queue
import threading
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from jaxrepro.environments.cache import is_built
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.errors import Cancelled, CannotInstall, CannotInstallAnything, Trouble
from jaxrepro.machine import available_memory, usable_cores
from jaxrepro.runner.applicability import reason_to_skip
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.runner.run import run_job
from jaxrepro.store.files import Store
from jaxrepro.units import GIB, MIB

ASSUMED_MEMORY = GIB  # until a run of the same target has shown that it takes more


@dataclass(frozen=True)
class Installing:
    spec: EnvSpec


@dataclass(frozen=True)
class Done:
    job: Job
    record: Record


@dataclass(frozen=True)
class NotRun:
    job: Job
    trouble: Trouble


@dataclass(frozen=True)
class Notice:
    text: str


Event = Installing | Notice | Done | NotRun


class Pool:
    """Each record is stored before it is announced. Leaving the iterator ends every job."""

    def __init__(self, store: Store | None, slots: int | None = None) -> None:
        self._store = store
        self._slots = slots or usable_cores()
        self._memory = available_memory()
        self._peaks: dict[str, int] = {}
        self._running: list[Job] = []
        self._built: set[str] = set()
        self._broken: dict[str, Trouble] = {}
        self._offline: Trouble | None = None

    def run(self, jobs: Sequence[Job], sweep: str | None = None) -> Generator[Event, None, None]:
        pending = deque(jobs)
        events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
        stop = threading.Event()
        with ThreadPoolExecutor(self._slots) as threads:
            try:
                while pending or self._running:
                    while job := self._take_next(pending):
                        if trouble := self._known_trouble(job):
                            yield NotRun(job, trouble)
                        else:
                            self._running.append(job)
                            threads.submit(self._work, job, sweep, stop, events)
                    if self._running:
                        yield self._note(events.get())
            finally:
                stop.set()

    def _work(
        self,
        job: Job,
        sweep: str | None,
        stop: threading.Event,
        events: "queue.SimpleQueue[Event | BaseException]",
    ) -> None:
        try:
            record = run_job(job, stop, lambda spec: events.put(Installing(spec)))
            if sweep:
                record["sweep"] = sweep
            if self._store:
                self._store.append(record)
            events.put(Done(job, record))
        except (CannotInstall, CannotInstallAnything) as trouble:
            events.put(NotRun(job, trouble))
        except Cancelled:
            pass
        except BaseException as error:
            events.put(error)

    def _note(self, event: Event | BaseException) -> Event:
        if isinstance(event, BaseException):
            raise event
        if isinstance(event, Done):
            name, peak = event.job.target.name, int(event.record["peak_rss_mb"] * MIB)
            self._peaks[name] = max(self._peaks.get(name, 0), peak)
        elif isinstance(event, NotRun):
            self._broken[event.job.environment.name] = event.trouble
            if isinstance(event.trouble, CannotInstallAnything):
                self._offline = self._offline or event.trouble
                event = NotRun(event.job, self._offline)
        if isinstance(event, Done | NotRun):
            self._running.remove(event.job)
        return event

    def _needs_install(self, job: Job) -> bool:
        spec = job.environment
        if not isinstance(spec, EnvSpec) or spec.name in self._built or reason_to_skip(job):
            return False
        if is_built(spec):
            self._built.add(spec.name)
        return spec.name not in self._built

    def _known_trouble(self, job: Job) -> Trouble | None:
        if not self._needs_install(job):
            return None
        return self._offline or self._broken.get(job.environment.name)

    def _cores_for(self, job: Job) -> int:
        return self._slots if job.alone else min(job.config.cores, self._slots)

    def _memory_for(self, job: Job) -> int:
        return job.config.memory or max(ASSUMED_MEMORY, self._peaks.get(job.target.name, 0))

    def _take_next(self, pending: deque[Job]) -> Job | None:
        """The first job that need not wait for another's install or GPU, if there is room."""
        installing = {job.environment.name for job in self._running if self._needs_install(job)}
        gpu_is_taken = any(job.may_use_gpu for job in self._running)
        for index, job in enumerate(pending):
            if job.environment.name not in installing and not (gpu_is_taken and job.may_use_gpu):
                together = [*self._running, job]
                if self._running and (
                    sum(map(self._cores_for, together)) > self._slots
                    or sum(map(self._memory_for, together)) > self._memory
                ):
                    return None
                del pending[index]
                return job
        return None
