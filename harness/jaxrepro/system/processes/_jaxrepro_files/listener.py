"""Pause each of a run's system calls that names a file, until the keeper has answered.

https://man7.org/linux/man-pages/man2/seccomp_unotify.2.html
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import struct

from . import kernel
from .calls import (
    ARCHITECTURES,
    AT_EMPTY_PATH,
    AT_NO_FOLLOW,
    DECLINED,
    Operand,
    Use,
    calls_of,
    use_of_open,
)

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _PAUSE, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _IGNORE_SIGNALS_ONCE_HEARD = 1, 4, 8, 32
_RECEIVE, _SEND, _IS_WAITING = 0xC0502100, 0xC0182101, 0x40082102
_ADD_DESCRIPTOR, _SET_FLAGS = 0x40182103, 0x40082104
_GO_ON, _SAME_CORE = 1, 1
_NOTICE, _ANSWER = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_AT_CWD, _MAX_PATH, _UNIX, _INTERNET = -100, 4096, 1, (2, 10)
_RIGHTS_AT = {"access": 1, "faccessat": 2, "faccessat2": 2}
UNWATCHED = 0x7FFFF11E  # as a folder descriptor: see unwatched.py in the start-up hook
_MACHINE = os.uname().machine


def _filter() -> bytes:
    def step(code: int, value: int, skip_if_not: int = 0) -> bytes:
        return struct.pack("HBBI", code, 0, skip_if_not, value)

    def rule(number: int, *steps: bytes) -> bytes:
        return step(_IF_EQUAL, number, len(steps)) + b"".join(steps)

    allow, pause, rules = step(_RETURN, _ALLOW), step(_RETURN, _PAUSE), b""
    for number, (_, (first, *_)) in calls_of(_MACHINE).items():
        steps = []
        if first.use in (Use.LOOK, Use.READ) and first.folder == 0:
            steps += [step(_LOAD, _ARGUMENTS_AT), step(_IF_EQUAL, UNWATCHED, 1), allow]
        if first.use is Use.LOOK and first.flags is not None:  # fstat comes this way, and often
            load_flags = step(_LOAD, _ARGUMENTS_AT + 8 * first.flags)
            steps += [load_flags, step(_IF_ANY_BIT, AT_EMPTY_PATH, 1), allow]
        rules += rule(number, *steps, pause)
    rules += b"".join(rule(number, step(_RETURN, _FAIL | errno.ENOSYS)) for number in DECLINED)
    rules = step(_LOAD, _NUMBER_AT) + rules
    is_native = step(_IF_EQUAL, ARCHITECTURES[_MACHINE][0], len(rules) // len(allow))
    return step(_LOAD, _ARCHITECTURE_AT) + is_native + rules + allow


def pause_calls_from_now_on() -> int:
    """Install the filter in this process. Returns the descriptor on which its calls arrive."""
    if _MACHINE not in ARCHITECTURES:
        raise OSError(errno.ENOSYS, f"the system calls of {_MACHINE} are not known")
    steps = ctypes.create_string_buffer(code := _filter())
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    seccomp, flags = ARCHITECTURES[_MACHINE][1], _NEW_LISTENER | _KEEP_SPECULATION
    kernel.forbid_new_privileges()
    with contextlib.suppress(OSError):  # from Linux 5.19
        newer = flags | _IGNORE_SIGNALS_ONCE_HEARD
        return kernel.call("syscall", seccomp, _SET_FILTER, newer, program)
    return kernel.call("syscall", seccomp, _SET_FILTER, flags, program)


class Access:
    """What one call does to one path. The path is absolute, but may lead through links."""

    def __init__(self, path: str, use: Use, follows: bool, base: str) -> None:
        self.path, self.use, self.follows = path, use, follows
        self.base = base  # the link in /proc from which a relative path starts, if it is one


class Call:
    def __init__(
        self, cookie: int, thread: int, name: str, operands: list[Operand], args: tuple[int, ...]
    ) -> None:
        self.cookie, self.thread, self.name = cookie, thread, name
        self.operands, self.args = operands, args
        self.accesses: list[Access] = []
        self.open_flags = 0
        self.reaches_the_network = False


class Listener:
    def __init__(self, descriptor: int) -> None:
        self.descriptor, self._calls = descriptor, calls_of(_MACHINE)
        self._thread, self._memory = 0, -1
        with contextlib.suppress(OSError):  # from Linux 6.6; it makes each pause much shorter
            fcntl.ioctl(descriptor, _SET_FLAGS, _SAME_CORE)

    def close(self) -> None:
        self._forget_memory()
        os.close(self.descriptor)

    def next_call(self) -> Call | None:
        """Take the next paused call. None if it was withdrawn, as when its process was killed."""
        try:
            notice = fcntl.ioctl(self.descriptor, _RECEIVE, bytes(_NOTICE.size))
        except FileNotFoundError:
            return None
        fields = _NOTICE.unpack(notice)
        return Call(fields[0], fields[1], *self._calls[fields[3]], fields[6:])

    def read_paths(self, call: Call) -> bool:
        """Fill in its accesses. Returns False for a process that hides its memory."""
        try:
            for operand in call.operands:
                if access := self._access(call, operand):
                    call.accesses.append(access)
        except PermissionError:
            return False
        except (OSError, OverflowError):  # a bad address or descriptor, so the call will fail
            call.accesses.clear()
        if call.name.startswith("exec"):
            self._forget_memory()
        return True

    def answer(self, call: Call, result: int | None) -> None:
        """Let the call go on, with None. Otherwise it returns this, or fails with its negative."""
        if result is None:
            answer = _ANSWER.pack(call.cookie, 0, 0, _GO_ON)
        else:
            answer = _ANSWER.pack(call.cookie, max(result, 0), min(result, 0), 0)
        with contextlib.suppress(FileNotFoundError):
            fcntl.ioctl(self.descriptor, _SEND, answer)

    def is_waiting(self, call: Call) -> bool:
        try:
            fcntl.ioctl(self.descriptor, _IS_WAITING, struct.pack("Q", call.cookie))
        except FileNotFoundError:
            return False
        return True

    def lend(self, call: Call, descriptor: int) -> int:
        """Give the caller one of our descriptors. Returns its number there."""
        order = struct.pack("QIIII", call.cookie, 0, descriptor, 0, call.open_flags & os.O_CLOEXEC)
        return int(fcntl.ioctl(self.descriptor, _ADD_DESCRIPTOR, bytearray(order)))

    def _forget_memory(self) -> None:
        if self._thread:
            os.close(self._memory)
        self._thread = 0

    def _bytes_at(self, thread: int, address: int, size: int) -> bytes:
        if thread != self._thread:
            self._forget_memory()
            self._memory, self._thread = os.open(f"/proc/{thread}/mem", os.O_RDONLY), thread
        return os.pread(self._memory, size, address)

    def _path_in(self, call: Call, place: int | None) -> str | None:
        """Empty if the call is about a descriptor, and None if it is about no file."""
        if place is None or not (address := call.args[place]):
            return ""
        if call.name in ("connect", "bind"):
            data = self._bytes_at(call.thread, address, min(call.args[2], _MAX_PATH))
            family = int.from_bytes(data[:2], "little")
            call.reaches_the_network = family in _INTERNET and call.name == "connect"
            return os.fsdecode(data[2:].partition(b"\0")[0]) or None if family == _UNIX else None
        data = self._bytes_at(call.thread, address, 256)
        if b"\0" not in data:
            data = self._bytes_at(call.thread, address, _MAX_PATH)
        return os.fsdecode(data.partition(b"\0")[0])

    def _access(self, call: Call, operand: Operand) -> Access | None:
        use, follows, base, args = operand.use, operand.follows, "", call.args
        if (path := self._path_in(call, operand.path)) is None:
            return None
        if operand.flags is not None and args[operand.flags] & AT_NO_FOLLOW:
            follows = False
        if use is Use.READ and operand.path is not None:
            flags = call.open_flags = args[operand.path + 1] & 0xFFFFFFFF
            use = use_of_open(flags)
            follows = not flags & os.O_NOFOLLOW and use is not Use.CREATE
        elif call.name in _RIGHTS_AT and args[_RIGHTS_AT[call.name]] & os.W_OK:
            use = Use.ENTER  # the answer must be that of the place where it would write
        if not path.startswith("/"):
            folder = _AT_CWD if operand.folder is None else ctypes.c_int(args[operand.folder]).value
            if not path and folder == _AT_CWD:
                return None
            base = f"/proc/{call.thread}/" + ("cwd" if folder == _AT_CWD else f"fd/{folder}")
            start = os.readlink(base)
            if not start.startswith("/") or start.endswith(" (deleted)"):
                return None
            path = f"{start}/{path}" if path else start
        return Access(path, use, follows, base)
