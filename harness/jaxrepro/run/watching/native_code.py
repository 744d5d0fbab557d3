"""Whose native code is on a sleeping thread's stack: XLA's, the interpreter's or another's.

The stack is searched for addresses of code, not unwound. Leftovers of earlier calls can add to what
is found but can hide nothing, so each answer errs in a known direction.
"""

import bisect
import re
from enum import Enum, auto
from functools import cached_property

from jaxrepro.run.watching import procfs

# The C library's own frames, between a wait and whoever asked for it, take less than this.
NEAR_BYTES = 640
MAX_STACK_BYTES = 2**20
_END_OF_LIBC_SYSCALL = bytes.fromhex("4c8b4c2408 0f05")  # x86-64: mov r9, [rsp+8]; syscall
_INTERPRETER = re.compile(r"/(lib)?python[\d.]*t?(\.so[\d.]*)?( \(deleted\))?$")
_XLA = re.compile(r"/(jaxlib|jax_plugins)/")
_C_LIBRARY = re.compile(r"/(libc|libpthread|libstdc\+\+|libgcc_s|ld)[.-][^/]*$|^\[vdso]$")


class Code(Enum):
    XLA = auto()
    PYTHON = auto()
    OTHER = auto()


class NativeView:
    """One process's memory map at one moment. Every method may raise OSError."""

    def __init__(self, pid: int) -> None:
        self.pid = pid

    @cached_property
    def mappings(self) -> list[procfs.Mapping]:
        return procfs.mappings(self.pid)

    @cached_property
    def _starts(self) -> list[int]:
        return [mapping.start for mapping in self.mappings]

    @property
    def has_xla(self) -> bool:
        """Whether it can run XLA's code. A debugger maps the same files only to read them."""
        return any(_XLA.search(each.path) and "x" in each.permissions for each in self.mappings)

    def mapping_at(self, address: int) -> procfs.Mapping | None:
        index = bisect.bisect_right(self._starts, address) - 1
        return self.mappings[index] if index >= 0 and address < self.mappings[index].end else None

    def is_interpreter_data(self, address: int) -> bool:
        """The GIL's condition is static data, while Python's own locks are on the heap."""
        mapping = self.mapping_at(address)
        return mapping is not None and bool(_INTERPRETER.search(mapping.path))

    def _code_in(self, stack_pointer: int, size: int) -> list[Code]:
        """Innermost first, without the C library."""
        if (stack := self.mapping_at(stack_pointer)) is None:
            raise ProcessLookupError(self.pid)
        memory = procfs.read_memory(self.pid, stack_pointer, min(size, stack.end - stack_pointer))
        found = []
        for word in memoryview(memory[: len(memory) // 8 * 8]).cast("Q"):
            mapping = self.mapping_at(word)
            if mapping and "x" in mapping.permissions and not _C_LIBRARY.search(mapping.path):
                is_xla, is_python = _XLA.search(mapping.path), _INTERPRETER.search(mapping.path)
                found.append(Code.XLA if is_xla else Code.PYTHON if is_python else Code.OTHER)
        return found

    def xla_called_the_kernel(self, stack_pointer: int, program_counter: int) -> bool:
        """Whether jaxlib made this wait through libc's syscall(), as its absl locks do.

        syscall() has no frame, so the top of the stack is its caller for certain.
        """
        before = program_counter - len(_END_OF_LIBC_SYSCALL)
        if procfs.read_memory(self.pid, before, len(_END_OF_LIBC_SYSCALL)) != _END_OF_LIBC_SYSCALL:
            return False
        return self._code_in(stack_pointer, 8) == [Code.XLA]

    def who_waits(self, stack_pointer: int) -> Code | None:
        """The code that asked for the wait, if nobody else's is near the top of the stack."""
        near = set(self._code_in(stack_pointer, NEAR_BYTES))
        return near.pop() if len(near) == 1 else None

    def all_code_on(self, stack_pointer: int) -> set[Code]:
        return set(self._code_in(stack_pointer, MAX_STACK_BYTES))
