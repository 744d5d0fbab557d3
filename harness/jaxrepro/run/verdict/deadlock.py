"""Tell from a run's samples which of its threads are stuck. watching/proof.py builds on this.

Silence proves nothing. A thread is stuck when it is in a wait that only another thread of the run
can end, and has not run for a whole window. One look would do if it were atomic; the window covers
the time that looking takes.
"""

from collections.abc import Sequence
from itertools import pairwise

from jaxrepro.run.verdict.samples import Activity, Sample, Wait

WINDOW_S = 0.55
MIN_SAMPLES = 4
RECENT_S = 3.0
MANY_WAKINGS = 50  # a second
BUSY_SHARE = 0.2
RESTLESS_SHARE = 0.05  # of a core: more than this is work, not waking to wait again
_RESTLESS = {Wait.XLA_TIMER, Wait.GIL}
_STUCK = {Wait.ON_TREE, *_RESTLESS}


def _window(samples: Sequence[Sample]) -> Sequence[Sample]:
    """The fewest latest samples that fill a window, or none if there are too few."""
    for count in range(MIN_SAMPLES, len(samples) + 1):
        if samples[-1].at - samples[-count].at >= WINDOW_S:
            return samples[-count:]
    return []


def stands_still(samples: Sequence[Sample], tid: int) -> bool:
    """Whether the thread has not run for a window, other than to go back to the same wait."""
    window = _window(samples)
    seen = [sample.threads[tid] for sample in window if tid in sample.threads]
    if not window or len(seen) < len(window) or any(t.wait is Wait.RUNNING for t in seen):
        return False
    first, last = seen[0], seen[-1]
    if last.wait not in _RESTLESS:
        return first.times_run == last.times_run
    in_that_wait = all(thread.wait in (last.wait, Wait.ASLEEP) for thread in seen)
    span = window[-1].at - window[0].at
    return in_that_wait and last.running_s - first.running_s <= RESTLESS_SHARE * span


def is_stuck(samples: Sequence[Sample], tid: int) -> bool:
    return stands_still(samples, tid) and samples[-1].threads[tid].wait in _STUCK


def all_are_stuck(samples: Sequence[Sample]) -> bool:
    if not (window := _window(samples)):
        return False
    threads = window[-1].threads
    return (
        any(thread.wait is Wait.ON_TREE for thread in threads.values())
        and all(sample.threads.keys() == threads.keys() for sample in window)
        and all(is_stuck(window, tid) for tid in threads)
    )


def _recent_demand(samples: Sequence[Sample]) -> tuple[float, float]:
    """Cores that it lately used, and cores that it wanted and did not get."""
    recent = [sample for sample in samples if sample.at >= samples[-1].at - RECENT_S]
    if len(recent) < 2:
        return 0.0, 0.0
    # Step by step, since the totals drop when a thread ends.
    steps = list(pairwise(recent))
    span = recent[-1].at - recent[0].at
    running = sum(max(0.0, after.running_s - before.running_s) for before, after in steps)
    queued = sum(max(0.0, after.queued_s - before.queued_s) for before, after in steps)
    return running / span, queued / span


def is_busy(samples: Sequence[Sample]) -> bool:
    last = samples[-MIN_SAMPLES:]
    always_running = bool(last) and all(
        any(thread.wait is Wait.RUNNING for thread in sample.threads.values()) for sample in last
    )
    return always_running or _recent_demand(samples)[0] >= BUSY_SHARE


def activity_of(samples: Sequence[Sample], tid: int) -> Activity:
    """Say whether a thread is running, waiting or moving.

    `moving` is a thread that mostly waits, but is woken far more often than a poll would be.
    """
    seen = [sample for sample in samples[-8:] if tid in sample.threads]
    if sum(sample.threads[tid].wait is Wait.RUNNING for sample in seen) * 2 > len(seen):
        return "running"
    if len(seen) < 2:
        return "waiting"
    wakings = seen[-1].threads[tid].times_run - seen[0].threads[tid].times_run
    return "moving" if wakings > MANY_WAKINGS * (seen[-1].at - seen[0].at) else "waiting"


def limits_of_the_view(samples: Sequence[Sample]) -> str | None:
    """What kept the samples from showing more, for a hang that the timeout called."""
    if not samples:
        return "no thread states could be read (no /proc), so the timeout decided"
    waits = {thread.wait for thread in samples[-1].threads.values()}
    running, queued = _recent_demand(samples)
    if Wait.STOPPED in waits:
        return "a process was stopped by a signal or a debugger"
    if Wait.FORBIDDEN in waits and not is_busy(samples):
        return "no permission to see what the threads wait for, so the timeout decided"
    if Wait.NOT_SHOWN in waits and not is_busy(samples):
        return "this kernel does not show what threads wait for, so the timeout decided"
    if running < 0.5 < queued:
        return "it was starved of CPU by other work; a longer --timeout may let it finish"
    return None
