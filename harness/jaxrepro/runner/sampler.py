"""Take one sample of a process tree."""

import contextlib
import time

from jaxrepro.runner import procfs
from jaxrepro.runner.waits import Process, Tree
from jaxrepro.verdict.samples import Sample, ThreadSample, Wait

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


def _wait_of(process: Process, tid: int) -> Wait:
    try:
        return process.wait_of(tid)
    except (OSError, ValueError):
        return Wait.UNKNOWN


def take_sample(pids: list[int]) -> Sample:
    tree = Tree(pids)
    seen: list[tuple[Process, int, str, int]] = []
    running_ns = queued_ns = 0
    complete = True
    for process in tree.processes:
        try:
            for tid in procfs.thread_ids(process.pid):
                task = f"{process.pid}/task/{tid}"
                stat = procfs.stat_fields(task)
                if stat[0] not in _DEAD:
                    running, queued, times_run = _schedule(task, stat)
                    running_ns, queued_ns = running_ns + running, queued_ns + queued
                    seen.append((process, tid, stat[0], times_run))
        except (OSError, ValueError):
            complete = False

    # While anything runs there is no deadlock, so the costly questions can wait.
    quiet = complete and all(state != "R" for _, _, state, _ in seen)
    threads = {
        tid: ThreadSample(
            _wait_of(process, tid)
            if quiet and state == _ASLEEP
            else _STATES.get(state, Wait.OUTSIDE),
            times_run,
        )
        for process, tid, state, times_run in seen
    }
    doubt = ""
    if quiet:
        try:
            living = dict.fromkeys(process for process, *_ in seen)
            doubt = next(filter(None, (process.doubt() for process in living)), "")
        except OSError:
            doubt = "a process could not be inspected"
    return Sample(time.monotonic(), threads, running_ns / 1e9, queued_ns / 1e9, doubt)


def resident_memory(pids: list[int], limit: int) -> int:
    """Of the whole tree. Forks share their pages, so a sum over the limit is checked exactly."""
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
