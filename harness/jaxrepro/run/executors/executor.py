"""What every executor shares: tasks go in, and an event comes back for each."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jaxrepro.run.record import Record, timed_out
from jaxrepro.run.store.files import Store
from jaxrepro.system.errors import CannotRun, JaxreproError

if TYPE_CHECKING:  # every command imports the events, and most need no runner
    from jaxrepro.run.job import Job
    from jaxrepro.run.probe import Probe

MAX_SILENCE_S = 10.0


@dataclass(frozen=True, eq=False)
class Task:
    """One run of a job."""

    job: Job
    sweep: str | None = None
    solo: bool = False  # whoever sent it runs nothing beside it
    probe: Probe | None = None  # a run with one only explains another, and is not stored
    sitting: str | None = None  # timings that share one are submitted together, and run in turns
    is_hasty: bool = False  # its timeout is so short that it only raises the suspicion of a hang


@dataclass(frozen=True)
class Notice:
    text: str
    is_progress: bool = False  # it is out of date at the next event, so a terminal overwrites it


@dataclass(frozen=True)
class Ended:
    task: Task

    @property
    def job(self) -> Job:
        return self.task.job


@dataclass(frozen=True)
class Done(Ended):
    record: Record


@dataclass(frozen=True)
class NotRun(Ended):
    trouble: JaxreproError


@dataclass(frozen=True)
class Dropped(Ended):
    was_advancing: bool = False


Event = Notice | Ended


class Executor(ABC):
    """Each task ends in one `Ended` event. Its record is stored before that is announced."""

    is_remote = False

    def __init__(self, store: Store | None) -> None:
        self.store = store
        # Those that have not ended. A pool moves the time on past a wait or an install.
        self.began_at: dict[Task, float] = {}
        self._last_event_at = self.now()

    def now(self) -> float:
        """The clock by which budgets and silences are measured."""
        return time.monotonic()

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many tasks it can run at once."""

    @abstractmethod
    def had_these_inputs(self, job: Job, record: Record) -> bool:
        """Whether a stored run of the user's program is known to have read what one would now."""

    @abstractmethod
    def cancel(self, task: Task) -> None:
        """Stop a task. It may still end in a result, if it was nearly done."""

    @abstractmethod
    def _enqueue(self, task: Task) -> None: ...

    @abstractmethod
    def _is_busy(self) -> bool:
        """Whether anything still runs, or has an ending to announce."""

    @abstractmethod
    def _poll(self, timeout_s: float) -> Event | None: ...

    def _keep(self, task: Task, record: Record) -> Done:
        if task.sweep:
            record["sweep"] = task.sweep
        if task.sitting:
            record["sitting"] = task.sitting
        if task.solo:
            record["solo"] = True
        if task.is_hasty and timed_out(record):
            record["suspected"] = True
        if self.store and not (task.probe or task.job.is_a_stand_in):
            self.store.append(record)
        return Done(task, record)

    def submit(self, task: Task) -> None:
        self._enqueue(task)
        self.began_at[task] = self.now()

    def next_event(self, timeout_s: float = 1.0) -> Event | None:
        """Wait for an event.

        After a long silence give a notice, so that a log shows signs of life.
        """
        event = self._poll(timeout_s)
        if isinstance(event, Ended):
            del self.began_at[event.task]
        if event is None and self.now() > self._last_event_at + MAX_SILENCE_S:
            job = next(iter(self.began_at)).job
            event = Notice(
                f"still at {job.target.name} on {job.environment.jax or 'no jax'}", is_progress=True
            )
        if isinstance(event, Notice) or (isinstance(event, Done) and not event.task.probe):
            self._last_event_at = self.now()
        return event

    def cancel_all(self) -> list[Ended]:
        """Stop every task, wait until none runs, and give how each ended."""
        for task in list(self.began_at):
            self.cancel(task)
        endings = []
        while self._is_busy():
            if isinstance(event := self._poll(0.05), Ended):
                endings.append(event)
        self.began_at.clear()
        return endings

    def run(self, jobs: Sequence[Job], sweep: str | None = None) -> Generator[Event, None, None]:
        """Run a fixed list. Leaving the iterator ends every job."""
        try:
            for job in jobs:
                self.submit(Task(job, sweep))
            while self.began_at:
                event = self.next_event()
                if isinstance(event, NotRun) and not isinstance(event.trouble, CannotRun):
                    raise event.trouble
                if event:
                    yield event
        finally:
            self.cancel_all()
