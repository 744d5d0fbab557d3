"""Run jobs side by side, as far as the cores and the memory allow."""

import queue
import threading
import time

from jaxrepro.envs.cache import is_built
from jaxrepro.envs.downloads import download_notice
from jaxrepro.envs.spec import EnvSpec
from jaxrepro.run import inputs
from jaxrepro.run.applicability import reason_to_skip
from jaxrepro.run.close_look import run_and_look
from jaxrepro.run.executors.executor import (
    Done,
    Dropped,
    Ended,
    Event,
    Executor,
    Notice,
    NotRun,
    Task,
)
from jaxrepro.run.executors.peaks import Peaks
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.run.run_job import run_job
from jaxrepro.run.store.files import Store
from jaxrepro.run.turns import Seat, Table
from jaxrepro.run.watching.watch import StillAdvancing
from jaxrepro.system.errors import Cancelled, CannotInstall, CannotInstallAnything, JaxreproError
from jaxrepro.system.machine import available_memory, usable_cores
from jaxrepro.system.processes.supervised import prepare_a_keeper

PREPARE_AFTER_S = 0.1  # by then the run that has just begun has taken its own keeper


class Pool(Executor):
    def __init__(self, store: Store | None, slots: int | None = None) -> None:
        super().__init__(store)
        self._slots = slots or usable_cores()
        self._memory = available_memory()
        self._queued: dict[Task, None] = {}
        self._running: dict[Task, threading.Event] = {}  # each with the event that stops it
        self._events: queue.SimpleQueue[Event | BaseException] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._peaks = Peaks()
        self._built: set[str] = set()
        self._broken: dict[str, JaxreproError] = {}
        self._offline: JaxreproError | None = None

    @property
    def slots(self) -> int:
        return self._slots

    def had_these_inputs(self, job: Job, record: Record) -> bool:
        return inputs.are_unchanged(record)

    def _enqueue(self, task: Task) -> None:
        self._queued[task] = None

    def cancel(self, task: Task) -> None:
        if task in self._queued:
            del self._queued[task]
            self._events.put(Dropped(task))
        elif task in self._running:
            self._running[task].set()

    def _is_busy(self) -> bool:
        return any(thread.is_alive() for thread in self._threads) or not self._events.empty()

    def _poll(self, timeout_s: float) -> Event | None:
        for installing in (each for each in self._running if self._needs_install(each.job)):
            self.began_at[installing] = time.monotonic()
        while task := self._take_next():
            if trouble := self._known_trouble(task.job):
                return NotRun(task, trouble)
            for each, seat in self._seated(task):
                stop = self._running[each] = threading.Event()
                self.began_at[each] = time.monotonic()
                self._threads = [thread for thread in self._threads if thread.is_alive()]
                self._threads.append(threading.Thread(target=self._work, args=(each, stop, seat)))
                self._threads[-1].start()
            if self._queued and not task.job.alone:
                threading.Timer(PREPARE_AFTER_S, prepare_a_keeper).start()
        try:
            return self._note(self._events.get(timeout=timeout_s))
        except queue.Empty:
            return None

    def _seated(self, first: Task) -> list[tuple[Task, Seat | None]]:
        """Scripts that can take turns are alive together. Any other has its whole run as a turn."""
        if not (first.sitting and first.job.target.facts.takes_turns):
            return [(first, None)]
        tasks = [first, *(task for task in self._queued if task.sitting == first.sitting)]
        for task in tasks[1:]:
            del self._queued[task]
        return list(zip(tasks, Table(len(tasks)).seats, strict=True))

    def _work(self, task: Task, stop: threading.Event, seat: Seat | None) -> None:
        run = run_and_look if task.job.look_closely else run_job

        def on_build(spec: EnvSpec) -> None:
            if download := download_notice(spec, stop):
                self._events.put(Notice(download))
            self._events.put(Notice(f"installing {spec.title}", is_progress=True))

        try:
            record = run(task.job, stop, on_build, task.probe, seat)
            self._events.put(self._keep(task, record))
        except JaxreproError as trouble:
            self._events.put(NotRun(task, trouble))
        except Cancelled as cancelled:
            self._events.put(Dropped(task, isinstance(cancelled, StillAdvancing)))
        except BaseException as error:
            self._events.put(error)
        finally:
            if seat:
                seat.leave()

    def _note(self, event: Event | BaseException) -> Event:
        if isinstance(event, BaseException):
            raise event
        if isinstance(event, Done):
            self._peaks.learn(event.job, event.record)
        elif isinstance(event, NotRun) and isinstance(event.trouble, CannotInstallAnything):
            self._offline = self._offline or event.trouble
            event = NotRun(event.task, self._offline)
        elif isinstance(event, NotRun) and isinstance(event.trouble, CannotInstall):
            self._broken[event.job.environment.name] = event.trouble
        if isinstance(event, Ended):
            self._running.pop(event.task, None)
        return event

    def _needs_install(self, job: Job) -> bool:
        spec = job.environment
        if not isinstance(spec, EnvSpec) or spec.name in self._built or reason_to_skip(job):
            return False
        if is_built(spec):
            self._built.add(spec.name)
        return spec.name not in self._built

    def _known_trouble(self, job: Job) -> JaxreproError | None:
        if not self._needs_install(job):
            return None
        return self._offline or self._broken.get(job.environment.name)

    def _cores_for(self, job: Job) -> int:
        # Runs in the real folder would overwrite each other's results.
        has_the_folder = job.overrides.in_place and job.saves_outputs
        return self._slots if job.alone or has_the_folder else min(job.config.cores, self._slots)

    def _take_next(self) -> Task | None:
        """The first task that need not wait for another's install or GPU, if there is room."""
        running = [task.job for task in self._running]
        installing = {job.environment.name for job in running if self._needs_install(job)}
        gpu_is_taken = any(job.cards for job in running)
        for task in self._queued:
            job = task.job
            if job.environment.name not in installing and not (gpu_is_taken and job.cards):
                together = [*running, job]
                if running and (
                    sum(map(self._cores_for, together)) > self._slots
                    or sum(map(self._peaks.expected, together)) > self._memory
                ):
                    return None
                del self._queued[task]
                return task
        return None
