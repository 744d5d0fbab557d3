"""Prove a deadlock, in one of two ways.

Either every thread of the run is stuck, and nothing outside can wake one. Or the threads that are
inside XLA are stuck in XLA's own waits: only another of them could end those, so threads that tick
or listen elsewhere do not matter. A Python lock is different, since any thread may release it.
"""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.verdict.deadlock import all_are_stuck, is_stuck
from jaxrepro.run.verdict.samples import Sample, ThreadSample, Wait
from jaxrepro.run.verdict.stacks import Frame, is_callback_entry, is_in_jax
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.native_code import Code, NativeView
from jaxrepro.run.watching.pystack import python_frames
from jaxrepro.run.watching.reasons_to_wake import first_doubt, uses_accelerator
from jaxrepro.run.watching.sampler import take_sample

FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 20.0
_ASLEEP = {Wait.ON_TREE, Wait.TIMER, Wait.OUTSIDE}


def living_processes(sample: Sample) -> list[int]:
    return list(dict.fromkeys(thread.process for thread in sample.threads.values()))


def who_waits(view: NativeView, thread: ThreadSample) -> Code | None:
    if not thread.stack_pointer:
        return None
    # That is certain, while a search of the stack can meet a leftover of another library's.
    if view.xla_called_the_kernel(thread.stack_pointer, thread.program_counter):
        return Code.XLA
    return view.who_waits(thread.stack_pointer)


def _is_whole(frames: list[Frame]) -> bool:
    """Whether the stack is complete. One that is read while its thread runs can be cut short."""
    return bool(frames) and frames[-1]["function"] in (
        "_bootstrap",
        "<module>",
        "_run_module_as_main",
    )


@dataclass(frozen=True)
class _XlaStandstill:
    """One process, in which all of XLA's own waits have lasted a window."""

    pid: int
    in_xla: set[int]
    must_stay_stuck: set[int]
    maybe_called_by_xla: set[int]  # the other threads that have any trace of XLA on their stack

    @property
    def needs_python_stacks(self) -> bool:
        return bool(self.maybe_called_by_xla) or self.pid not in self.in_xla

    def is_closed(self) -> bool:
        """Whether something waits for XLA, and no other thread is at work for it."""
        frames = python_frames(self.pid) if self.needs_python_stacks else {}
        callback_waits = any(is_callback_entry(f) for t in self.in_xla for f in frames.get(t, ()))
        return (self.pid in self.in_xla or callback_waits) and all(
            _is_whole(frames.get(tid, [])) and not any(map(is_in_jax, frames[tid]))
            for tid in self.maybe_called_by_xla
        )

    def lasts(self, samples: Sequence[Sample]) -> bool:
        """Whether the standstill has lasted through these samples.

        A thread that is on its way out of JAX has no Python frame there, but is not asleep.
        """
        asleep = {tid for tid, thread in samples[-1].threads.items() if thread.wait in _ASLEEP}
        return self.maybe_called_by_xla <= asleep and all(
            is_stuck(samples, tid) for tid in self.must_stay_stuck
        )


def _xla_standstill(samples: Sequence[Sample], pid: int) -> _XlaStandstill | None:
    everyone = samples[-1].threads
    threads = {tid: thread for tid, thread in everyone.items() if thread.process == pid}
    if not is_stuck(samples, pid) or not all(t.stack_pointer for t in threads.values()):
        return None
    if not (view := NativeView(pid)).has_xla or uses_accelerator(pid):
        return None
    in_xla = {tid for tid, thread in threads.items() if who_waits(view, thread) is Code.XLA}
    # A parent that waits with a timeout may have a plan for a child that is stuck.
    must_stay_stuck, ancestor = {pid, *in_xla}, pid
    while (ancestor := procfs.parent(ancestor)) in everyone:
        must_stay_stuck.add(ancestor)
    if not all(is_stuck(samples, tid) for tid in must_stay_stuck):
        return None
    code = {tid: view.all_code_on(thread.stack_pointer) for tid, thread in threads.items()}
    if not any(Code.PYTHON in code[tid] for tid in in_xla):
        return None  # XLA's pools are merely idle
    others = {tid for tid in threads.keys() - in_xla if Code.XLA in code[tid]}
    return _XlaStandstill(pid, in_xla, must_stay_stuck, others)


class DeadlockProof:
    """Ask it after each sample. After a costly attempt that fails, it pauses ever longer."""

    def __init__(self, read_logs: Callable[[], list[ProcessLog]]) -> None:
        self._read_logs = read_logs
        self._next_attempt, self._pause_s = 0.0, FIRST_PAUSE_S
        self._standstill: object = None

    def holds(self, samples: Sequence[Sample]) -> bool:
        if not samples:
            return False
        pids = living_processes(samples[-1])
        mains = [samples[-1].threads[pid] for pid in pids if is_stuck(samples, pid)]
        # The pause is for this standstill: once a main thread has run, it is a new one.
        standstill = [main.times_run * (main.wait is Wait.ON_TREE) for main in mains]
        if standstill != self._standstill:
            self._standstill, self._pause_s = standstill, FIRST_PAUSE_S
            if self._next_attempt:  # a program that often waits must not be probed each time
                self._pause()
        if time.monotonic() < self._next_attempt:
            return False
        return self._all_threads(samples, pids) or self._xla_threads(samples, pids)

    def _pause(self) -> None:
        self._next_attempt = time.monotonic() + self._pause_s
        self._pause_s = min(2 * self._pause_s, LONGEST_PAUSE_S)

    def _all_threads(self, samples: Sequence[Sample], pids: list[int]) -> bool:
        if not all_are_stuck(samples):
            return False
        self._pause()
        if first_doubt(pids, self._read_logs()):
            return False
        return all_are_stuck([*samples, take_sample(pids)])

    def _xla_threads(self, samples: Sequence[Sample], pids: list[int]) -> bool:
        for pid in pids:
            with contextlib.suppress(OSError):
                if (standstill := _xla_standstill(samples, pid)) is None:
                    continue
                self._pause()
                if any(log.facts.get("uses_feeds") for log in self._read_logs()):
                    return False
                if standstill.is_closed() and standstill.lasts(
                    [*samples, take_sample(pids, every_wait=True)]
                ):
                    return True
        return False
