"""The system calls that Python has no function for. Each raises OSError."""

from __future__ import annotations

import ctypes
import os
import struct

NEW_MOUNTS, NEW_USER = 0x20000, 0x10000000
REMOUNT, BIND, MOVE, RECURSIVE, PRIVATE = 0x20, 0x1000, 0x2000, 0x4000, 0x40000
_MOUNT_SETATTR = 442  # new calls have one number on every architecture
_AT_CWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_NO_NEW_PRIVILEGES, _CAPABILITY_VERSION = 38, 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *args: int | str | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Call a function of the C library."""
    words = (
        ctypes.c_long(arg)
        if isinstance(arg, int)
        else os.fsencode(arg)
        if type(arg) is str
        else arg
        for arg in args
    )
    if (result := int(getattr(_libc, function)(*words))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def mount(source: str, target: str, flags: int = 0, kind: str = "", options: str = "") -> None:
    call("mount", source, target, kind or None, flags, options or None)


def set_read_only(target: str, is_read_only: bool, *, recursive: bool = False) -> None:
    to_set, to_clear = (_READ_ONLY, 0) if is_read_only else (0, _READ_ONLY)
    change = struct.pack("4Q", to_set, to_clear, 0, 0)
    flags = _AT_RECURSIVE if recursive else 0
    call("syscall", _MOUNT_SETATTR, _AT_CWD, target, flags, change, len(change))


def forbid_new_privileges() -> None:
    """The kernel asks this of a process that wants to restrict itself."""
    call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)


def drop_capabilities() -> None:
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))
