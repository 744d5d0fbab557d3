"""Look at and read files without waiting for the keeper, where it has nothing new to learn.

The keeper pauses each call that names a file, and importing jax makes thousands. With a full path
the kernel ignores a call's folder descriptor, so an impossible one marks those to let through.
"""

from __future__ import annotations

import os

MARK = 0x7FFFF11E  # the keeper's filter, in _jaxrepro_files/listener.py, has the same
_UNCHANGING = tuple(filter(None, os.environ.get("JAXREPRO_UNCHANGING", "").split("\n")))
_seen: set[str] = set()


def _mark_for(path: str) -> int | None:
    return MARK if _UNCHANGING and os.path.isabs(path) else None


def status_of(path: str) -> os.stat_result:
    """The keeper sees only the first look at a path, and none in the folders that we built."""
    if path in _seen or str(path).startswith(_UNCHANGING):
        return os.stat(path, dir_fd=_mark_for(path))
    _seen.add(path)
    return os.stat(path)


def content_of(path: str) -> bytes:
    with open(os.open(path, os.O_RDONLY, dir_fd=_mark_for(path)), "rb", buffering=0) as file:
        return file.read()
