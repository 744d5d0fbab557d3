"""Watch a running job until it ends, deadlocks or passes a limit."""

import contextlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from jaxrepro.errors import Cancelled, Trouble
from jaxrepro.processes.kept import KeptProcess
from jaxrepro.runner import procfs
from jaxrepro.runner.job import Limits
from jaxrepro.runner.sampler import resident_memory, take_sample
from jaxrepro.verdict.deadlock import is_deadlock
from jaxrepro.verdict.outcome import StopReason
from jaxrepro.verdict.samples import Sample, starved_between

TICK_S = 0.2
# A longer gap means that we were suspended, and the job may have been stuck on our pipe.
MAX_COUNTED_GAP_S = 2.0
# Waiting for a core does not count towards the timeout, up to this many timeouts in all.
MAX_STARVED_TIMEOUTS = 4


@dataclass
class Watched:
    keeper_pid: int
    stopped_for: StopReason | None = None
    pids: list[int] = field(default_factory=list)
    samples: deque[Sample] = field(default_factory=lambda: deque(maxlen=50))
    peak_memory: int = 0
    starved_s: float = 0.0


def watch(
    process: KeptProcess, limits: Limits, stop: threading.Event, stage: Callable[[], object]
) -> Watched:
    """Returns with the job still alive if `stopped_for` is set, so that it can give its stacks.

    The timeout begins again whenever `stage` changes.
    """
    watched, can_look = Watched(process.keeper_pid), procfs.available()
    started: dict[int, str] = {}
    elapsed, last = 0.0, time.monotonic()
    deadline, last_stage, starved_earlier = limits.timeout_s, stage(), 0.0
    try:
        while process.wait(max(0.01, min(TICK_S, deadline - elapsed))) is None:
            if stop.is_set():
                raise Cancelled
            now = time.monotonic()
            elapsed, last = elapsed + min(now - last, MAX_COUNTED_GAP_S), now
            if (current := stage()) != last_stage:
                elapsed, deadline = 0.0, limits.timeout_s
                last_stage, starved_earlier = current, watched.starved_s
            if can_look and (pids := procfs.descendants(process.keeper_pid)):
                watched.pids, started = pids, _start_times(pids)
                watched.samples.append(take_sample(pids))
                if len(watched.samples) > 1:
                    starved = starved_between(watched.samples[-2], watched.samples[-1])
                    watched.starved_s += min(starved, MAX_COUNTED_GAP_S)
                    most = MAX_STARVED_TIMEOUTS * limits.timeout_s
                    allowance = min(watched.starved_s - starved_earlier, most)
                    deadline = limits.timeout_s + allowance
                memory = resident_memory(pids, limits.memory)
                watched.peak_memory = max(watched.peak_memory, memory)
            if watched.peak_memory > limits.memory:
                watched.stopped_for = "memory"
            elif is_deadlock(list(watched.samples)):
                watched.stopped_for = "deadlock"
            elif elapsed >= deadline:
                watched.stopped_for = "timeout"
            if watched.stopped_for:
                break
    except Trouble:
        _kill_orphans(started)
        raise
    return watched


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
