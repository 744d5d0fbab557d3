"""Tell a deadlock from a quiet, healthy run.

Silence proves nothing. A deadlock is called only when every thread of every process is in a
wait that nothing but another of those threads can end, and none has run for a whole window.
One such look would do if it were atomic; the window covers the time that looking takes.
"""

from collections.abc import Sequence
from itertools import pairwise

from jaxrepro.verdict.samples import Activity, Sample, Wait

WINDOW_S = 1.2
MIN_SAMPLES = 4
RECENT_S = 3.0
MANY_WAKINGS = 50  # a second
BUSY_SHARE = 0.2
RESTLESS_SHARE = 0.05  # of a core: more than this is work, not waking to wait again
_RESTLESS = {Wait.XLA_TIMER, Wait.GIL}
_STUCK = {Wait.ON_TREE, *_RESTLESS}


def _all_stuck(sample: Sample) -> bool:
    waits = {thread.wait for thread in sample.threads.values()}
    return Wait.ON_TREE in waits and waits <= _STUCK


def _same_threads(one: Sample, other: Sample) -> bool:
    """Whether no thread came, went or ran between the two, other than to go back to its wait."""
    return one.threads.keys() == other.threads.keys() and all(
        thread == other.threads[tid] or thread.wait is other.threads[tid].wait in _RESTLESS
        for tid, thread in one.threads.items()
    )


def _frozen(samples: Sequence[Sample]) -> bool:
    if not samples or not _all_stuck(last := samples[-1]):
        return False
    for count, sample in enumerate(reversed(samples), start=1):
        if not _same_threads(last, sample):
            return False
        if count >= MIN_SAMPLES and (span := last.at - sample.at) >= WINDOW_S:
            return last.running_s - sample.running_s <= RESTLESS_SHARE * span
    return False


def is_deadlock(samples: Sequence[Sample]) -> bool:
    return _frozen(samples) and not samples[-1].doubt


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
    """`moving` is a thread that mostly waits, but is woken far more often than a poll would be."""
    seen = [sample for sample in samples[-8:] if tid in sample.threads]
    if sum(sample.threads[tid].wait is Wait.RUNNING for sample in seen) * 2 > len(seen):
        return "running"
    if len(seen) < 2:
        return "waiting"
    wakings = seen[-1].threads[tid].times_run - seen[0].threads[tid].times_run
    return "moving" if wakings > MANY_WAKINGS * (seen[-1].at - seen[0].at) else "waiting"


def why_timeout_decided(samples: Sequence[Sample]) -> str | None:
    """What a reader should know before trusting a hang that the timeout called."""
    if not samples:
        return "no thread states could be read (no /proc), so the timeout decided"
    waits = {thread.wait for thread in samples[-1].threads.values()}
    running, queued = _recent_demand(samples)
    if Wait.STOPPED in waits:
        return "a process was stopped by a signal or a debugger"
    if Wait.UNKNOWN in waits and not is_busy(samples):
        return "no permission to see what the threads wait for, so the timeout decided"
    if _frozen(samples):
        return f"every thread was blocked, but {samples[-1].doubt}, so the timeout decided"
    if running < 0.5 < queued:
        return "it was starved of CPU by other work; a longer --timeout may let it finish"
    return None
