"""Work out what a sleeping thread waits for, from the system call that it is in.

Whatever is not positively recognised counts as a wait on the outside world, which rules out
a deadlock verdict.
"""

import bisect
import os
import platform
import re
import signal
from functools import cached_property

from jaxrepro.runner import procfs
from jaxrepro.verdict.samples import Wait

_SYSCALLS = {
    "x86_64": {
        **{202: "futex", 61: "wait", 247: "wait", 0: "read", 19: "read", 1: "write", 20: "write"},
        **{7: "poll", 271: "ppoll", 23: "select", 270: "select"},
    },
    "aarch64": {
        **{98: "futex", 260: "wait", 95: "wait", 63: "read", 65: "read", 64: "write", 66: "write"},
        **{73: "ppoll", 72: "select"},
    },
}.get(platform.machine(), {})
_FUTEX_WAITS = (0, 9)  # FUTEX_WAIT, FUTEX_WAIT_BITSET
_FUTEX_PRIVATE = 128
_END_OF_LIBC_SYSCALL = bytes.fromhex("4c8b4c2408 0f05")  # x86-64: mov r9, [rsp+8]; syscall

_ACCELERATOR = re.compile(r"/dev/(nvidia|kfd|dri/|dxg|accel|vfio|neuron|infiniband)")
_INTERPRETER = re.compile(r"/(lib)?python[\d.]*t?(\.so[\d.]*)?( \(deleted\))?$")
_XLA_CODE = re.compile(r"/(jaxlib|jax_plugins)/")
_WAKING_SIGNALS = (signal.SIGALRM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGIO)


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
        self.pid, self._tree = pid, tree

    @cached_property
    def descriptors(self) -> dict[int, procfs.Descriptor]:
        return procfs.descriptors(self.pid)

    @cached_property
    def _mappings(self) -> list[procfs.Mapping]:
        return procfs.mappings(self.pid)

    def _mapping_at(self, address: int) -> procfs.Mapping | None:
        index = bisect.bisect_right(self._mappings, address, key=lambda m: m.start) - 1
        return self._mappings[index] if index >= 0 and address < self._mappings[index].end else None

    def doubt(self) -> str:
        """Why a thread here might wake although no other thread runs."""
        if any(_ACCELERATOR.match(each.target) for each in self.descriptors.values()):
            return "an accelerator is in use"
        # /proc does not show a pending alarm(), so its handler has to stand for it.
        caught = procfs.caught_signals(self.pid)
        if waking := next((number for number in _WAKING_SIGNALS if number in caught), None):
            return f"a handler for {waking.name} could wake it"
        if os.path.exists(f"/proc/{self.pid}/timers") and procfs.read(f"{self.pid}/timers"):
            return "a POSIX timer could wake it"
        return ""

    def wait_of(self, tid: int) -> Wait:
        fields = procfs.read(f"{self.pid}/task/{tid}/syscall").split()
        if len(fields) != 9:  # "running", or asleep outside any system call
            return Wait.RUNNING
        if not _SYSCALLS:
            return Wait.UNKNOWN
        call = _SYSCALLS.get(int(fields[0]))
        args = [int(field, 16) for field in fields[1:]]  # six, then the stack pointer and the pc
        if call == "futex":
            return self._futex_wait(args[0], args[1], args[3], args[6:])
        if call in ("read", "write"):
            end = self.descriptors.get(args[0])
            on_tree = end is not None and end.target in self._tree.inner_pipes
        elif call in ("poll", "ppoll", "select"):
            timeout = args[4] if call == "select" else args[2]
            endless = bool(timeout & 2**31) if call == "poll" else timeout == 0
            on_tree = endless and args[call != "select"] > 0 and self._hears_only_the_tree()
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

    def _futex_wait(self, address: int, operation: int, timeout: int, registers: list[int]) -> Wait:
        if operation & 127 not in _FUTEX_WAITS:
            return Wait.OUTSIDE
        if not timeout:
            private = operation & _FUTEX_PRIVATE or not self._strangers_can_reach(address)
            return Wait.ON_TREE if private else Wait.OUTSIDE
        if self._is_interpreter_data(address):
            return Wait.GIL
        return Wait.XLA_TIMER if self._called_by_xla(*registers) else Wait.OUTSIDE

    def _strangers_can_reach(self, address: int) -> bool:
        mapping = self._mapping_at(address)
        if mapping is None or mapping.permissions.endswith("p"):
            return mapping is None
        if mapping.path.startswith("/dev/shm/"):
            # sem_open maps a temporary name, so "(deleted)" does not mean that it has no name.
            return any(entry.inode() == mapping.inode for entry in os.scandir("/dev/shm"))
        return not mapping.path.startswith("/dev/zero")

    def _is_interpreter_data(self, address: int) -> bool:
        """The GIL's condition is static data, while Python's own locks are on the heap."""
        mapping = self._mapping_at(address)
        return mapping is not None and bool(_INTERPRETER.search(mapping.path))

    def _called_by_xla(self, stack_pointer: int, program_counter: int) -> bool:
        """Whether jaxlib made this wait itself, as its absl locks do, through libc's syscall().

        XLA does not name its threads on every release, and to the kernel a timed wait in Python
        looks the same. syscall() has no frame, so the top of the stack is its caller for certain.
        """
        before = program_counter - len(_END_OF_LIBC_SYSCALL)
        if procfs.read_memory(self.pid, before, len(_END_OF_LIBC_SYSCALL)) != _END_OF_LIBC_SYSCALL:
            return False
        return_address = int.from_bytes(procfs.read_memory(self.pid, stack_pointer, 8), "little")
        caller = self._mapping_at(return_address)
        return caller is not None and bool(_XLA_CODE.search(caller.path))
