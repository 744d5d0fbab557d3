"""Tell whether a run visibly advances: it prints, logs or saves, and not merely as a heartbeat.

The kernel counts what each thread writes. A main thread's writes always count. A side thread's do
not if it mostly sleeps and wakes by itself, or if the main thread is blocked on something else.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.verdict.samples import Sample, Wait
from jaxrepro.run.verdict.stacks import waits_for_workers
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.native_code import Code
from jaxrepro.run.watching.pystack import python_frames
from jaxrepro.run.watching.waits import Tree

LOOK_EVERY_S = 0.5
WORKING_SHARE = 0.2  # of a core
_WAKES_BY_ITSELF = (Wait.TIMER, Wait.OUTSIDE, Wait.XLA_TIMER)


@dataclass
class _Writer:
    process: int
    bytes_written: int = 0
    wrote_at: float = 0.0
    wrote_as_main_ran_at: float = 0.0
    wakes_by_itself: bool = False
    sleeps_in_python: bool = False
    is_working: bool = False


class Advance:
    def __init__(self, read_logs: Callable[[], list[ProcessLog]]) -> None:
        self._read_logs = read_logs
        self._writers: dict[int, _Writer] = {}
        self._previous: Sample | None = None
        self._output_at = 0.0

    def note_output(self, at: float) -> None:
        """Count any output as an advance, where the kernel does not count it by thread."""
        self._output_at = at

    def note(self, sample: Sample) -> None:
        previous = self._previous
        if previous and sample.at < previous.at + LOOK_EVERY_S:
            return
        self._previous = sample
        for tid, thread in sample.threads.items():
            with contextlib.suppress(OSError, IndexError):
                written = procfs.bytes_written(thread.process, tid)
                writer = self._writers.setdefault(tid, _Writer(thread.process))
                if written > writer.bytes_written:
                    writer.bytes_written, writer.wrote_at = written, sample.at
                    if tid != thread.process:
                        self._look_at_side_thread(tid, previous or sample, sample)

    def _look_at_side_thread(self, tid: int, before: Sample, now: Sample) -> None:
        writer, pid = self._writers[tid], now.threads[tid].process
        (process,) = Tree([pid]).processes
        wait, stack_pointer, _ = process.wait_of(tid)
        if wait in _WAKES_BY_ITSELF:
            writer.wakes_by_itself = True
            writer.sleeps_in_python = Code.PYTHON in process.native.all_code_on(stack_pointer)
        if earlier := before.threads.get(tid):
            used_s = now.threads[tid].running_s - earlier.running_s
            writer.is_working = used_s > WORKING_SHARE * (now.at - before.at)
        if before.threads.get(pid) != now.threads.get(pid):
            writer.wrote_as_main_ran_at = now.at

    def latest(self, since: float) -> float | None:
        """The time of the last advance, if there was one after `since`."""
        if not self._writers:
            return self._output_at if self._output_at > since else None
        logs = {log.pid: log for log in self._read_logs()}
        has_python = any(pid in logs for pid in (self._previous.threads if self._previous else ()))
        recent = [each for each in self._writers.items() if each[1].wrote_at > since]
        for tid, writer in sorted(recent, key=lambda each: -each[1].wrote_at):
            # Beside a Python, other programs such as `tee` only pass its output on.
            log = logs.get(writer.process)
            if self._counts(tid, log, since) if log else not has_python:
                return writer.wrote_at
        return None

    def _counts(self, tid: int, log: ProcessLog, since: float) -> bool:
        writer = self._writers[tid]
        is_heartbeat = writer.wakes_by_itself and not writer.is_working
        if tid == log.pid:
            return True
        if (thread := log.threads.get(tid)) is None:  # XLA's threads write only from a callback
            return not is_heartbeat or writer.sleeps_in_python
        if is_heartbeat and thread.daemon:
            return False
        if not is_heartbeat and writer.wrote_as_main_ran_at > since:
            return True
        return waits_for_workers(python_frames(log.pid).get(log.pid, []))
