"""Have the kernel refuse writes outside some folders, or signals to other processes.

It holds for native code, and for every process that the run starts.
https://docs.kernel.org/userspace-api/landlock.html
"""

from __future__ import annotations

import contextlib
import os
import struct
import sys

from . import kernel

FIRST_WITH_MOVES, FIRST_WITH_TRUNCATE, FIRST_WITH_SIGNALS = 2, 3, 6  # versions of Landlock
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
_WRITE_FILE, _REMOVE_AND_MAKE, _MOVE, _TRUNCATE = 1 << 1, 0b1_1111_1111 << 4, 1 << 13, 1 << 14
_SIGNALS = 1 << 1


def version() -> int:
    """0 where there is no Landlock."""
    with contextlib.suppress(OSError):
        if sys.platform == "linux":
            return kernel.call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    return 0


def _restrict(rights: int, scopes: int, allowed: dict[str, int]) -> None:
    handled = struct.pack("QQQ", rights, 0, scopes)
    rules = kernel.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, its_rights in allowed.items():
        if os.path.exists(path):
            place = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", its_rights, place)
            kernel.call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0)
            os.close(place)
    kernel.forbid_new_privileges()
    kernel.call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def allow_writes_only_in(folders: list[str]) -> None:
    to_files = _WRITE_FILE | (_TRUNCATE if version() >= FIRST_WITH_TRUNCATE else 0)
    changes = to_files | _REMOVE_AND_MAKE | (_MOVE if version() >= FIRST_WITH_MOVES else 0)
    # Semaphores live in /dev/shm, and a GPU's driver writes to its devices and names its threads.
    allowed = dict.fromkeys(("/dev", "/proc", "/sys"), to_files)
    _restrict(changes, 0, allowed | dict.fromkeys((*folders, "/dev/shm"), changes))


def allow_signals_only_within() -> None:
    """Keep the run from signalling other processes. This does nothing before Linux 6.12."""
    if version() >= FIRST_WITH_SIGNALS:
        _restrict(0, _SIGNALS, {})
