"""Take one sample of a process tree."""

import contextlib
import time

from jaxrepro.run.verdict.samples import Sample, ThreadSample, Wait
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.waits import Tree

_STATES = {"R": Wait.RUNNING, "T": Wait.STOPPED, "t": Wait.STOPPED, "D": Wait.OUTSIDE}
_DEAD, _ASLEEP = "ZX", "S"
_TICK_NS = 10**7


def _schedule(task: str, stat: list[str]) -> tuple[int, int, int]:
    """Nanoseconds on a core, nanoseconds queued for one, and the times that it got one."""
    with contextlib.suppress(FileNotFoundError):
        running, queued, times_run = map(int, procfs.read(f"{task}/schedstat").split())
        if times_run:
            return running, queued, times_run
    # Kernels without scheduler statistics still count context switches.
    lines = procfs.read(f"{task}/status").splitlines()
    switches = sum(int(line.split()[-1]) for line in lines if "ctxt_switches" in line)
    return (int(stat[11]) + int(stat[12])) * _TICK_NS, 0, switches


def _read_threads(pid: int) -> dict[int, tuple[str, int, int, int]]:
    """The state and the schedule of each thread that is alive."""
    found = {}
    for tid in procfs.thread_ids(pid):
        task = f"{pid}/task/{tid}"
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            stat = procfs.stat_fields(task)
            if stat[0] not in _DEAD:
                found[tid] = stat[0], *_schedule(task, stat)
    return found


def take_sample(pids: list[int], *, every_wait: bool = False) -> Sample:
    """What threads wait for is costly to ask, so by default it is left while another one runs."""
    threads, queued_ns = {}, 0
    for process in Tree(pids).processes:
        try:
            seen = _read_threads(process.pid)
        except (OSError, ValueError):
            threads[process.pid] = ThreadSample(process.pid, Wait.ASLEEP, 0)
            continue
        ask = every_wait or all(state != "R" for state, *_ in seen.values())
        for tid, (state, running, queued, times_run) in seen.items():
            wait, registers = _STATES.get(state, Wait.ASLEEP), [0, 0]
            if ask and state == _ASLEEP:
                wait, *registers = process.wait_of(tid)
            threads[tid] = ThreadSample(process.pid, wait, times_run, running / 1e9, *registers)
            queued_ns += queued
    running_s = sum(thread.running_s for thread in threads.values())
    return Sample(time.monotonic(), threads, running_s, queued_ns / 1e9)


def resident_memory(pids: list[int], limit: int) -> int:
    """Sum the whole tree's memory.

    Forks share pages, so a sum over the limit is checked exactly.
    """
    total = 0
    for measure in (procfs.resident_bytes, procfs.proportional_bytes):
        sizes = []
        for pid in pids:
            with contextlib.suppress(OSError, IndexError):
                sizes.append(measure(pid))
        total = sum(sizes)
        if total <= limit or len(pids) == 1:
            break
    return total
