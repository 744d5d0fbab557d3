"""Work out where a path leads, and whether a change there would succeed outside the run."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable

from .calls import Use

SHARED_MEMORY = "/dev/shm"
KERNELS_OWN = ("/dev", "/proc", "/sys")
_MAX_LINKS = 40


class Refused(Exception):
    """The run cannot be both protected and right. Its text completes "The program ..."."""


def is_under(path: str, *folders: str) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


def holds_no_files(path: str) -> bool:
    """Whether it is a device or one of the kernel's own settings."""
    return is_under(path, *KERNELS_OWN) and not is_under(path, SHARED_MEMORY)


def resolve(path: str, follows: bool, thread: int, link_at: Callable[[str], str | None]) -> str:
    """The path without links, as that thread sees it. `link_at` is asked about each step."""
    waiting, done, links = path.split("/")[::-1], "", 0
    while waiting:
        if (name := waiting.pop()) == "..":
            done = done.rpartition("/")[0]
        elif name not in ("", "."):
            here = f"{done}/{name}"
            if here in ("/proc/self", "/proc/thread-self"):
                here = f"/proc/{thread}"
            target = link_at(here)
            is_gone = target and here.startswith("/proc/") and target.endswith(" (deleted)")
            if target and (follows or waiting) and not is_gone and links < _MAX_LINKS:
                links += 1
                waiting += target.split("/")[::-1]
                done = "" if target.startswith("/") else done
            else:
                done = here
    return done or "/"


def error_outside(path: str, use: Use) -> int:
    """The error with which this change would fail on the real files, or 0 if it would succeed."""
    folder = os.path.dirname(path)
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        if use in (Use.ALTER, Use.REMOVE, Use.MOVE) or not os.path.isdir(folder):
            return errno.ENOENT
    except OSError as error:
        return error.errno or errno.EIO
    else:
        if use is Use.CREATE:
            return errno.EEXIST
        if use is Use.ALTER and status.st_uid == os.geteuid():
            folder = path if os.statvfs(folder).f_flag & os.ST_RDONLY else ""
        elif use in (Use.WRITE, Use.ALTER):
            folder = path
    if not folder or os.access(folder, os.W_OK):
        return 0
    return errno.EROFS if os.statvfs(folder).f_flag & os.ST_RDONLY else errno.EACCES
