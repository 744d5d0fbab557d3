"""One look at a run's process tree, as plain data."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

Activity = Literal["running", "waiting", "moving"]


class Wait(Enum):
    RUNNING = auto()  # or ready to run, and starved
    ON_TREE = auto()  # no timeout, and only another thread of the run can end it
    XLA_TIMER = auto()  # in jaxlib; when it wakes, it logs or looks for Ctrl-C, and frees nobody
    GIL = auto()  # wakes every few milliseconds, but gets nowhere until the holder does
    TIMER = auto()  # a sleep, or a wait with a timeout
    OUTSIDE = auto()  # for input, or a signal: it may end without help from the run
    STOPPED = auto()
    ASLEEP = auto()  # we did not ask what for, since another thread of its process was running
    FORBIDDEN = auto()  # we may not look
    NOT_SHOWN = auto()  # this kernel does not say


@dataclass(frozen=True)
class ThreadSample:
    process: int
    wait: Wait
    times_run: int  # how often the scheduler has given it a core
    running_s: float = 0.0  # its CPU time so far
    stack_pointer: int = 0  # these two are known only with what it waits for
    program_counter: int = 0


@dataclass(frozen=True)
class Sample:
    at: float
    threads: dict[int, ThreadSample]  # of every process, by thread id
    running_s: float  # CPU time so far, of the threads that are alive
    queued_s: float  # time that they spent ready to run, without a core


def starved_between(before: Sample, after: Sample) -> float:
    """Seconds in which the run wanted a core and had none. Its own threads' rivalry is not that."""
    without_core = (after.at - before.at) - max(0.0, after.running_s - before.running_s)
    return max(0.0, min(after.queued_s - before.queued_s, without_core))
