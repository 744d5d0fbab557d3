"""Work out what a sleeping thread waits for, from the system call that it is in.

Whatever is not positively recognised counts as a wait on the outside world, which rules out
a deadlock verdict.
"""

import os
import platform
from functools import cached_property

from jaxrepro.run.verdict.samples import Wait
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.native_code import NativeView

_SYSCALLS = {
    "x86_64": {
        **{202: "futex", 61: "wait", 247: "wait", 0: "read", 19: "read", 1: "write", 20: "write"},
        **{7: "poll", 271: "ppoll", 23: "select", 270: "select"},
        **{35: "sleep", 230: "sleep", 130: "sigsuspend"},
    },
    "aarch64": {
        **{98: "futex", 260: "wait", 95: "wait", 63: "read", 65: "read", 64: "write", 66: "write"},
        **{73: "ppoll", 72: "select", 101: "sleep", 115: "sleep", 133: "sigsuspend"},
    },
}.get(platform.machine(), {})
_FUTEX_WAITS = (0, 9)  # FUTEX_WAIT, FUTEX_WAIT_BITSET
_FUTEX_PRIVATE = 128


class Tree:
    """The processes of one run at one moment. Costly facts are read only when needed."""

    def __init__(self, pids: list[int]) -> None:
        self.processes = [Process(pid, self) for pid in pids]

    @cached_property
    def inner_pipes(self) -> set[str]:
        """Nameless pipes with both ends inside the run."""
        ends = [
            end
            for process in self.processes
            for end in process.descriptors.values()
            if end.target.startswith("pipe:")
        ]
        return {e.target for e in ends if e.readable} & {e.target for e in ends if e.writable}


class Process:
    def __init__(self, pid: int, tree: Tree) -> None:
        self.pid, self._tree, self.native = pid, tree, NativeView(pid)

    @cached_property
    def descriptors(self) -> dict[int, procfs.Descriptor]:
        return procfs.descriptors(self.pid)

    def wait_of(self, tid: int) -> tuple[Wait, int, int]:
        """What the thread waits for, its stack pointer and its program counter."""
        try:
            fields = procfs.read(f"{self.pid}/task/{tid}/syscall").split()
            if len(fields) != 9:  # "running", or asleep outside any system call
                return Wait.RUNNING, 0, 0
            if not _SYSCALLS:
                return Wait.NOT_SHOWN, 0, 0
            *args, stack_pointer, program_counter = (int(field, 16) for field in fields[1:])
            call, registers = _SYSCALLS.get(int(fields[0])), (stack_pointer, program_counter)
            if call == "futex":
                return self._futex_wait(args, *registers), *registers
            return self._other_wait(call, args), *registers
        except PermissionError:
            return Wait.FORBIDDEN, 0, 0
        except (OSError, ValueError):
            # Either something ended as we looked, or the kernel has no such file for anyone.
            shown = os.path.exists("/proc/thread-self/syscall")
            return Wait.ASLEEP if shown else Wait.NOT_SHOWN, 0, 0

    def _other_wait(self, call: str | None, args: list[int]) -> Wait:
        if call == "sleep":
            return Wait.TIMER
        if call in ("read", "write"):
            end = self.descriptors.get(args[0])
            on_tree = end is not None and end.target in self._tree.inner_pipes
        elif call in ("poll", "ppoll", "select"):
            timeout, count = (args[4], args[0]) if call == "select" else (args[2], args[1])
            endless = bool(timeout & 2**31) if call == "poll" else timeout == 0
            if not endless:
                return Wait.TIMER
            on_tree = count > 0 and self._hears_only_the_tree()
        elif call == "sigsuspend":  # how `timeout` and some shells wait for a child
            on_tree = bool(procfs.children(self.pid))
        else:
            on_tree = call == "wait"  # children are in the tree, and are judged there
        return Wait.ON_TREE if on_tree else Wait.OUTSIDE

    def _hears_only_the_tree(self) -> bool:
        return all(
            each.is_file
            or each.target == os.devnull
            or each.target in self._tree.inner_pipes
            or (number in (1, 2) and not each.readable)
            for number, each in self.descriptors.items()
        )

    def _futex_wait(self, args: list[int], stack_pointer: int, program_counter: int) -> Wait:
        address, operation, _, timeout, *_ = args
        if operation & 127 not in _FUTEX_WAITS:
            return Wait.OUTSIDE
        if not timeout:
            private = operation & _FUTEX_PRIVATE or not self._strangers_can_reach(address)
            return Wait.ON_TREE if private else Wait.OUTSIDE
        if self.native.is_interpreter_data(address):
            return Wait.GIL
        # XLA does not name its threads on every release, and to the kernel a timed wait in Python
        # looks the same.
        by_xla = self.native.xla_called_the_kernel(stack_pointer, program_counter)
        return Wait.XLA_TIMER if by_xla else Wait.TIMER

    def _strangers_can_reach(self, address: int) -> bool:
        mapping = self.native.mapping_at(address)
        if mapping is None or mapping.permissions.endswith("p"):
            return mapping is None
        if mapping.path.startswith("/dev/shm/"):
            # sem_open maps a temporary name, so "(deleted)" does not mean that it has no name.
            return any(entry.inode() == mapping.inode for entry in os.scandir("/dev/shm"))
        return not mapping.path.startswith("/dev/zero")
