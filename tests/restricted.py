"""Run a command as on a machine that lacks something: restricted.py WHAT,... COMMAND...

The kernel itself then says no, as it does in a container. With `root` among the things that it
lacks, the command runs as a user who owns nothing but what the test has given to UNPRIVILEGED.
"""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

UNPRIVILEGED, SHARED_GROUP = 54321, 54322
ON_X86 = os.uname().machine == "x86_64"
DENIED = {
    "namespaces": (272 if ON_X86 else 97, errno.EPERM),  # unshare
    "landlock": (444, errno.ENOSYS),
    "seccomp": (317 if ON_X86 else 277, errno.ENOSYS),
}
NEW_MOUNTS, BIND_ALL, ALL_PRIVATE = 0x20000, 0x5000, 0x44000
libc = ctypes.CDLL(None, use_errno=True)


def must(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def deny(calls):
    steps = [(0x20, 0, 0, 0)]
    for number, error in calls:
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | error)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    must(libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    must(libc.prctl(22, ctypes.c_ulong(2), struct.pack("HP", len(steps), ctypes.addressof(code))))


def show_to_all(folders):
    """Python may lie in root's home. In a namespace, that is replaced by one with only Python."""
    must(libc.unshare(NEW_MOUNTS))
    must(libc.mount(None, b"/", None, ctypes.c_ulong(ALL_PRIVATE), None))
    handles = {folder: os.open(folder, os.O_PATH) for folder in folders}
    for folder in folders:
        for closed in (each for each in folder.parents[::-1] if each.exists()):
            if not closed.stat().st_mode & 0o001:
                must(libc.mount(b"tmpfs", bytes(closed), b"tmpfs", ctypes.c_ulong(0), b"mode=755"))
        if not folder.exists():
            folder.mkdir(parents=True)
            source = b"/proc/self/fd/%d" % handles[folder]
            must(libc.mount(source, bytes(folder), None, ctypes.c_ulong(BIND_ALL), None))


if __name__ == "__main__":
    lacks, command = sys.argv[1].split(","), sys.argv[2:]
    if "root" in lacks and os.geteuid() == 0:
        here = Path(__file__).resolve().parent.parent
        show_to_all([Path(sys.base_prefix).resolve(), here, Path(sys.prefix).resolve()])
        os.setgroups([SHARED_GROUP])
        os.setgid(UNPRIVILEGED)
        os.setuid(UNPRIVILEGED)
    deny([DENIED[what] for what in lacks if what in DENIED])
    os.execv(command[0], command)
