"""Reasons why a wait might end although every thread of the run is blocked."""

import contextlib
import re
import signal
from collections.abc import Iterator, Sequence

from jaxrepro.run.hook import ProcessLog
from jaxrepro.run.verdict.outcome import signal_name
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.waits import Process, Tree

ACCELERATOR_IN_USE = "an accelerator is in use"
_ACCELERATOR = re.compile(r"/dev/(nvidia|kfd|dri/|dxg|accel|vfio|neuron|infiniband)")
# /proc does not show a pending alarm(), so its handler has to stand for it.
_SENT_TO_WAKE = {signal.SIGALRM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGIO}
_SENT_TO_END = {signal.SIGTERM, signal.SIGHUP, signal.SIGCONT, signal.SIGQUIT}
# Only the run itself can cause these: it has no terminal.
_FROM_WITHIN = {signal.SIGCHLD, signal.SIGPIPE, signal.SIGWINCH, signal.SIGXFSZ}


def uses_accelerator(pid: int) -> bool:
    return any(map(_ACCELERATOR.match, procfs.open_paths(pid)))


def _wrappers(logs: Sequence[ProcessLog], pids: list[int]) -> set[int]:
    """The shells and the like above the first Python. Their handlers can only pass a signal on."""
    above: set[int] = set()
    pythons = {log.pid for log in logs}
    if pid := next((pid for pid in pids if pid in pythons), None):
        while (pid := procfs.parent(pid)) in pids:
            above.add(pid)
    return above


def _waking_signals(pid: int, log: ProcessLog | None) -> set[int]:
    caught = procfs.signal_set(str(pid), "SigCgt") or set()
    if log is None:
        return caught & (_SENT_TO_WAKE | _SENT_TO_END)
    return (set(log.facts.get("handled_signals", ())) - _FROM_WITHIN) | (caught & _SENT_TO_WAKE)


def _shared_memory(process: Process) -> set[int]:
    return {each.inode for each in process.native.mappings if each.path.startswith("/dev/shm/")}


def _shared_with_strangers(tree: Tree) -> Iterator[str]:
    """Name the pipes and semaphores that a process outside the run holds too.

    A pipe can be handed out, and a semaphore opened, before it loses its name.
    """
    inside = {process.pid for process in tree.processes}
    memory = set[int]().union(*map(_shared_memory, tree.processes))
    for pid in set(procfs.all_pids()) - inside if memory or tree.inner_pipes else ():
        with contextlib.suppress(OSError):
            if tree.inner_pipes & procfs.open_paths(pid):
                yield "a process outside the run holds one of its pipes"
            if memory and memory & _shared_memory(Process(pid, tree)):
                yield "a process outside the run shares a semaphore or memory with it"


def _doubts(pids: list[int], logs: Sequence[ProcessLog]) -> Iterator[str]:
    by_pid, wrappers = {log.pid: log for log in logs}, _wrappers(logs, pids)
    for pid in (pid for pid in pids if pid not in wrappers):
        if uses_accelerator(pid):
            yield ACCELERATOR_IN_USE
        if waking := _waking_signals(pid, by_pid.get(pid)):
            yield f"a handler for {' or '.join(map(signal_name, sorted(waking)[:3]))} could wake it"
        with contextlib.suppress(FileNotFoundError):  # a kernel option
            if procfs.read(f"{pid}/timers"):
                yield "a POSIX timer could wake it"
    yield from _shared_with_strangers(Tree(pids))


def first_doubt(pids: list[int], logs: Sequence[ProcessLog]) -> str:
    """Give one reason why the blocked processes might wake.

    `pids` are the living processes, parents first. Empty when nothing can wake them.
    """
    try:
        return next(_doubts(pids, logs), "")
    except OSError:
        return "a process could not be inspected"
