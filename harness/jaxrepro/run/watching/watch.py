"""Watch a running job until it ends, deadlocks or passes a limit."""

import contextlib
import os
import signal
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.run.hook import read_logs
from jaxrepro.run.job import Job
from jaxrepro.run.tests.logged import last_test_change
from jaxrepro.run.turns import Seat
from jaxrepro.run.verdict.deadlock import is_busy
from jaxrepro.run.verdict.outcome import StopReason
from jaxrepro.run.verdict.samples import Sample, starved_between
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.advance import Advance
from jaxrepro.run.watching.native_code import NativeView
from jaxrepro.run.watching.proof import DeadlockProof
from jaxrepro.run.watching.sampler import resident_memory, take_sample
from jaxrepro.system.errors import Cancelled, Trouble
from jaxrepro.system.processes.supervised import SupervisedProcess

TICK_S = 0.2
# A longer gap means that we were suspended, and the job may have been stuck on our pipe.
MAX_COUNTED_GAP_S = 2.0
# Waiting for a core does not count towards the timeout, up to this many timeouts in all.
MAX_STARVED_TIMEOUTS = 4
RECENT_SHARE = 0.5  # of the timeout: a run that wrote within it is still advancing


@dataclass
class Watched:
    keeper_pid: int
    stopped_for: StopReason | None = None
    pids: list[int] = field(default_factory=list)
    samples: deque[Sample] = field(default_factory=lambda: deque(maxlen=50))
    peak_memory: int = 0
    starved_s: float = 0.0
    waited_s: float = 0.0  # for its turns
    was_advancing: bool = False  # when the timeout ended it
    busy_at_own_limit: bool | None = None  # the program may go on after it, as pytest does
    had_unhooked_jax: bool = False  # a process loaded jax, but not the start-up hook


class StillAdvancing(Cancelled):
    """The run was cancelled while it visibly advanced."""


class _Timeout:
    """Counts the time that a run has had. Waiting for a core, or for us, is not its time."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last_tick = seconds, time.monotonic()
        self.restart(self._last_tick)

    def restart(self, at: float) -> None:
        self.began = at
        self._elapsed, self._starved = max(0.0, self._last_tick - at), 0.0

    def tick(self, starved_s: float, waited_s: float = 0.0) -> None:
        now = time.monotonic()
        self._elapsed += min(now - self._last_tick - waited_s, MAX_COUNTED_GAP_S)
        self._starved = min(self._starved + starved_s, MAX_STARVED_TIMEOUTS * self._seconds)
        self._last_tick = now

    @property
    def left(self) -> float:
        return self._seconds + self._starved - self._elapsed


class _Watcher:
    def __init__(self, process: SupervisedProcess, job: Job, logs_folder: Path) -> None:
        self.watched, self.start_times = Watched(process.keeper_pid), dict[int, str]()
        self.timeout = _Timeout(job.limits.timeout_s)
        self._process, self._job, self._logs_folder = process, job, logs_folder
        self._proof = DeadlockProof(lambda: read_logs(logs_folder))
        self._advance = Advance(lambda: read_logs(logs_folder))
        self._test_changed = self._limit_dumps_size = 0

    def look(self, seat: Seat | None) -> StopReason | None:
        watched, limits = self.watched, self._job.limits
        before_s, watched.waited_s = watched.waited_s, seat.waited_s if seat else 0.0
        if seat and seat.request:  # it is another's turn, which a look would disturb
            self.timeout.tick(0.0, watched.waited_s - before_s)
            return None
        self._notice_own_limit()
        starved_s = self._sample() if procfs.available() else 0.0
        self.timeout.tick(starved_s, watched.waited_s - before_s)
        self._advance.note_output(self._process.last_output_at)
        if "tests" in self._job.collectors:
            before, self._test_changed = self._test_changed, last_test_change(self._logs_folder)
            if self._test_changed != before:
                self.timeout.restart(time.monotonic())
        if watched.peak_memory > limits.memory:
            return "memory"
        if self._proof.holds(list(watched.samples)):
            return "deadlock"
        if self.timeout.left > 0:
            return None
        if limits.waits_while_advancing and (at := self._advance.latest(self.timeout.began)):
            self.timeout.restart(at)
            return None
        watched.was_advancing = self.is_advancing()
        return "timeout"

    def is_advancing(self) -> bool:
        recently = time.monotonic() - RECENT_SHARE * self._job.limits.timeout_s
        return self._advance.latest(max(recently, self.timeout.began)) is not None

    def _notice_own_limit(self) -> None:
        size = sum(dump.stat().st_size for dump in self._logs_folder.glob("*.limit"))
        if size > self._limit_dumps_size:
            self._limit_dumps_size = size
            self.watched.busy_at_own_limit = is_busy(list(self.watched.samples))

    def _sample(self) -> float:
        """Take a sample, and give the seconds for which the run was starved since the last one."""
        watched = self.watched
        if not (pids := procfs.descendants(watched.keeper_pid)):
            return 0.0
        if pids != watched.pids:
            watched.pids, self.start_times = pids, _start_times(pids)
        watched.samples.append(sample := take_sample(pids))
        self._advance.note(sample)
        memory = resident_memory(pids, self._job.limits.memory)
        watched.peak_memory = max(watched.peak_memory, memory)
        if self._job.needs_the_hook and not watched.had_unhooked_jax:
            watched.had_unhooked_jax = any(map(self._is_unhooked_jax, pids))
        if len(watched.samples) < 2:
            return 0.0
        starved = min(starved_between(watched.samples[-2], sample), MAX_COUNTED_GAP_S)
        watched.starved_s += starved
        return starved

    def _is_unhooked_jax(self, pid: int) -> bool:
        with contextlib.suppress(OSError):
            # A child that has not yet called exec still has its parent's memory.
            is_settled = len(self.watched.samples) > 1 and pid in self.watched.samples[-2].threads
            is_hooked = (self._logs_folder / f"{pid}.events").exists()
            return is_settled and not is_hooked and NativeView(pid).has_xla
        return False


def watch(
    process: SupervisedProcess,
    job: Job,
    logs_folder: Path,
    stop: threading.Event,
    seat: Seat | None = None,
) -> Watched:
    """Watch a job until it ends, deadlocks or passes a limit.

    Returns with the job still alive if `stopped_for` is set, so that it can give its stacks.
    """
    watcher = _Watcher(process, job, logs_folder)
    try:
        while process.wait(max(0.01, min(TICK_S, watcher.timeout.left))) is None:
            if stop.is_set():
                raise StillAdvancing if watcher.is_advancing() else Cancelled
            if reason := watcher.look(seat):
                watcher.watched.stopped_for = reason
                break
    except Trouble:
        _kill_orphans(watcher.start_times)
        raise
    watcher.watched.waited_s = seat.waited_s if seat else 0.0
    return watcher.watched


def _start_times(pids: list[int]) -> dict[int, str]:
    found = {}
    for pid in pids:
        with contextlib.suppress(OSError):
            found[pid] = procfs.start_time(pid)
    return found


def _kill_orphans(started: dict[int, str]) -> None:
    """The keeper was killed, so its work falls to us."""
    survivors = [pid for pid, _ in _start_times(list(started)).items() & started.items()]
    newcomers = [each for survivor in survivors for each in procfs.descendants(survivor)]
    for pid in survivors + newcomers:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
