"""Have the kernel refuse every write outside the run's own folders, with Landlock.

It holds for native code and for every process that the run starts.
https://docs.kernel.org/userspace-api/landlock.html
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys

from ..core import FOLDER, tell

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # on every architecture
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_WRITE_FILE, _REMOVE_AND_MAKE = 1 << 1, 0b1_1111_1111 << 4
_MOVE, _TRUNCATE = 1 << 13, 1 << 14  # since versions 2 and 3
_SIGNALS = 1 << 1  # to other processes than its own, since version 6


def _call(number: int, *args: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *args))
    if (result := int(ctypes.CDLL(None, use_errno=True).syscall(*words))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _confine() -> None:
    version = _call(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    to_files = _WRITE_FILE | _TRUNCATE * (version >= 3)
    changes = to_files | _REMOVE_AND_MAKE | _MOVE * (version >= 2)
    handled = struct.pack("QQQ", changes, 0, _SIGNALS * (version >= 6))
    rules = _call(_CREATE_RULESET, handled, len(handled), 0)
    # Semaphores live in /dev/shm, and a GPU's driver writes to its devices and names its threads.
    allowed = dict.fromkeys((os.path.dirname(FOLDER), "/dev/shm"), changes)
    allowed |= {os.environ.get("JAXREPRO_BYTECODE", ""): changes, "/proc/self": to_files}
    devices = ("null", "zero", "full", "nvidia", "kfd", "dri")
    allowed |= {f"/dev/{name}": to_files for name in os.listdir("/dev") if name.startswith(devices)}
    for path, rights in allowed.items():
        if os.path.exists(path):
            place = os.open(path, os.O_PATH)
            _call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
            os.close(place)
    ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    _call(_RESTRICT_SELF, rules, 0)
    os.close(rules)


def start() -> None:
    if os.environ.get("JAXREPRO_CONFINED") == FOLDER:  # a process that the run started
        return
    try:
        if sys.platform != "linux":
            raise OSError("this is not Linux")
        _confine()
        os.environ["JAXREPRO_CONFINED"] = FOLDER
    except OSError as error:
        tell(**{"unfit confinement": str(error)})
