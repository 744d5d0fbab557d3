"""Sum up a real file as a run found it, so that a later change to it can be seen."""

from __future__ import annotations

import os
import stat
import zlib

LISTED = "/"  # a path that ends so stands for the names in that folder
UNSTEADY = "unsteady"  # the stamp of what gives other content each time, such as a named pipe


def stamp_of(path: str, *, with_folder_times: bool = False) -> str:
    try:
        if path.endswith(LISTED):
            names = sorted(os.listdir(path))
            return f"{len(names)} names {zlib.crc32(os.fsencode('/'.join(names)))}"
        status = os.stat(path)
    except OSError as error:
        return f"error {error.errno}"
    if stat.S_ISFIFO(status.st_mode):
        return UNSTEADY
    if stat.S_ISDIR(status.st_mode) and not with_folder_times:
        return f"folder {status.st_ino} {status.st_mode}"
    kind = "file" if stat.S_ISREG(status.st_mode) else "other"
    return f"{kind} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_unchanged(path: str, stamp: str) -> bool:
    now = stamp_of(path, with_folder_times=not stamp.startswith("folder"))
    return now == stamp != UNSTEADY


class Reads:
    """The stamp of each real path that a run has used, taken before its first use."""

    def __init__(self) -> None:
        self.stamps: dict[str, str] = {}
        self._latest: dict[str, str] = {}
        self.are_all_known = True

    def note(self, path: str, *, is_opened: bool = False) -> bool:
        """Stamp a file, and say whether another process changed it since the run last used it."""
        path = path.rstrip(LISTED) or "/."
        if before := self._latest.get(path):
            now = stamp_of(path, with_folder_times=not before.startswith("folder"))
        else:
            # A program that lists a folder may go on to pick the newest of the folders in it.
            was_listed = path.rpartition("/")[0] + LISTED in self.stamps
            now = before = self.stamps[path] = stamp_of(path, with_folder_times=was_listed)
        self._latest[path] = now
        if is_opened and now.startswith(("folder", "other")) and path + LISTED not in self.stamps:
            self.stamps[path + LISTED] = stamp_of(path + LISTED)
        return now != before

    def note_all_in(self, path: str) -> None:
        """Stamp all in a folder that is moved, since its files are then read under other names."""
        for folder, _, names in () if os.path.islink(path) else os.walk(path):
            self.note(folder, is_opened=True)
            for name in names:
                self.note(f"{folder}/{name}")
