"""Look at a run that we are about to end: what each thread waits on, and what leaves doubt."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.run.hook import ProcessLog, read_logs, request_stacks
from jaxrepro.run.verdict.deadlock import is_stuck, stands_still
from jaxrepro.run.verdict.samples import Sample, ThreadSample, Wait
from jaxrepro.run.verdict.stacks import Frame, WaitsOn, parse_dump
from jaxrepro.run.watching.native_code import Code, NativeView
from jaxrepro.run.watching.proof import living_processes, who_waits
from jaxrepro.run.watching.pystack import python_frames
from jaxrepro.run.watching.reasons_to_wake import ACCELERATOR_IN_USE, first_doubt
from jaxrepro.run.watching.sampler import take_sample
from jaxrepro.run.watching.watch import Watched

MAX_READ_FROM_OUTSIDE = 4  # processes
# Python's id of a thread is an address at the base of its stack.
_MAX_STACK_DEPTH = 2**20


@dataclass
class Standstill:
    threads: dict[int, ThreadSample] = field(default_factory=dict)
    waits_on: dict[int, WaitsOn] = field(default_factory=dict)
    free_threads: list[int] = field(default_factory=list)  # those that are not stuck
    doubt: str = ""  # what else could end the waits
    # By process and thread, for the processes that did not dump their main thread.
    read_from_outside: dict[int, dict[int, list[Frame]]] = field(default_factory=dict)

    def thread_id(self, log: ProcessLog, ident: int) -> int | None:
        """The kernel's id of the thread that Python knows by `ident`."""
        if ident == log.facts.get("main_thread"):
            return log.pid
        for tid, thread in self.threads.items():
            told = log.threads.get(tid)
            by_address = 0 < ident - thread.stack_pointer < _MAX_STACK_DEPTH
            if thread.process == log.pid and (told.ident == ident if told else by_address):
                return tid
        return None


def _waits_on(samples: list[Sample], tid: int, view: NativeView) -> WaitsOn | None:
    thread = samples[-1].threads[tid]
    if thread.wait is Wait.TIMER:
        return "timer"
    if not stands_still(samples, tid):
        return None
    if thread.wait is Wait.OUTSIDE:
        return "input"
    if thread.wait not in (Wait.ON_TREE, Wait.XLA_TIMER):
        return None
    labels: dict[Code | None, WaitsOn] = {Code.XLA: "jax", Code.PYTHON: "python"}
    return labels.get(who_waits(view, thread), "native")


def look_at_threads(watched: Watched, logs_folder: Path) -> Standstill:
    """Call it first: whatever else looks at the run also wakes its threads."""
    if not watched.pids:
        return Standstill()
    samples = [*watched.samples, last := take_sample(watched.pids, every_wait=True)]
    standstill, views = Standstill(last.threads), {pid: NativeView(pid) for pid in watched.pids}
    for tid, thread in last.threads.items():
        with contextlib.suppress(OSError):
            if waits_on := _waits_on(samples, tid, views[thread.process]):
                standstill.waits_on[tid] = waits_on
    if watched.stopped_for == "timeout":
        standstill.doubt = first_doubt(living_processes(last), read_logs(logs_folder))
        if standstill.doubt != ACCELERATOR_IN_USE:  # its driver has threads that never rest
            standstill.free_threads = [tid for tid in last.threads if not is_stuck(samples, tid)]
    return standstill


def _dumped_main_thread(log: ProcessLog) -> bool:
    main = log.facts.get("main_thread")
    return main in parse_dump(log.text("dump"), 0, main, fatal=False)


def collect_stacks(
    standstill: Standstill, watched: Watched, logs_folder: Path, pause: Callable[[float], object]
) -> None:
    """Get the stacks into the logs, or else into `standstill`. `pause` must read the output."""
    logs = read_logs(logs_folder)
    request_stacks(logs_folder, watched.pids, pause)
    # Python dumps its 100 newest threads at most, and none once the script has closed our file.
    lacking = [log.pid for log in logs if log.pid in watched.pids and not _dumped_main_thread(log)]
    for pid in (lacking if logs else watched.pids)[:MAX_READ_FROM_OUTSIDE]:
        if frames := python_frames(pid):
            standstill.read_from_outside[pid] = frames
