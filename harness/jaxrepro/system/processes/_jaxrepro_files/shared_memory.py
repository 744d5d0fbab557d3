"""The top of /dev/shm stays real, since processes find each other there.

A run may use semaphores, and make new entries, which go when it ends. All else is the user's.
"""

from __future__ import annotations

import contextlib
import os

from .calls import Use
from .places import SHARED_MEMORY, is_under
from .removal import remove_folder


class SharedMemory:
    def __init__(self) -> None:
        self._made: set[str] = set()

    def lets_change(self, path: str, use: Use) -> bool:
        if os.path.dirname(path) != SHARED_MEMORY:
            is_nameless = path == SHARED_MEMORY and use is Use.ALTER  # O_TMPFILE
            return is_nameless or (is_under(path, SHARED_MEMORY) and is_under(path, *self._made))
        if use in (Use.WRITE, Use.CREATE, Use.REPLACE) and not os.path.lexists(path):
            self._made.add(path)
        return path in self._made or path.startswith(f"{SHARED_MEMORY}/sem.")

    def remove_what_was_made(self) -> None:
        for path in self._made:
            with contextlib.suppress(OSError):
                is_folder = os.path.isdir(path) and not os.path.islink(path)
                remove_folder(path) if is_folder else os.unlink(path)
