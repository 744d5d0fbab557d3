"""A run's private copy of the user's files, for where no mount namespace can be made.

A real path has its copy under one root: /home/ada/x at ROOT/home/ada/x. Each file is copied just
before the run first uses it, so a large project costs only what the run touches. Landlock refuses
every write outside that root.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator

from . import landlock
from .calls import CHANGES, Use
from .listener import Access, Call
from .places import (
    KERNELS_OWN,
    Refused,
    error_outside,
    holds_no_files,
    is_under,
    resolve,
)
from .shared_memory import SharedMemory

# What is only read, and is past these sizes, is lent: the run gets a descriptor of the real file.
MAX_FILE_TO_READ, MAX_ALL_TO_READ = 16 * 2**20, 256 * 2**20
_NEVER_COPIED = (*KERNELS_OWN, "/usr/bin", "/usr/lib", "/bin", "/lib", "/lib64", "/etc")
# These take a lent file for one that was replaced while they opened it.
_COPYING_PROGRAMS = (b"cp\n", b"mv\n", b"install\n")


@contextlib.contextmanager
def _leaving_no_trace(path: str) -> Iterator[None]:
    """Let us write to a file or folder of the copy, and keep its times and rights."""
    status = os.stat(path)
    os.chmod(path, status.st_mode | 0o700)
    try:
        yield
    finally:
        os.chmod(path, status.st_mode)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _may(path: str, right: int) -> bool:
    """Whether opening it would work. A plain `access` ignores the capabilities that we hold."""
    return os.access(path, right, effective_ids=True)


def _rights_to(real: str, status: os.stat_result) -> int:
    """The copy is ours, so its owner gets the rights that we have to the real file."""
    if status.st_uid == os.geteuid():
        return stat.S_IMODE(status.st_mode)
    ours = sum(right for right in (os.R_OK, os.W_OK, os.X_OK) if _may(real, right))
    return stat.S_IMODE(status.st_mode) & 0o077 | ours << 6


class Copy:
    def __init__(self, root: str, outlets: list[str], lend: Callable[[Call, int], int]) -> None:
        self._root, self._outlets, self._lend = root, outlets, lend
        self._mirrored = {root}  # folders that stand for real ones, whose entries they may lack
        self._decided: set[str] = set()  # entries that we or the run have made
        self._hollow: set[str] = set()  # files that have their size and times, but no content
        self._room_to_read = MAX_ALL_TO_READ
        self._shared_memory = SharedMemory()
        self._has_changes_in: set[str] = set()
        self._moved_folders: list[str] = []
        self.changed: set[str] = set()  # by their real paths

    def close(self) -> None:
        self._shared_memory.remove_what_was_made()

    def real_path(self, call: Call, access: Access) -> str | None:
        """The path by which to stamp it, if it is not a file of ours."""
        if not is_under(access.path, self._root):
            return None if is_under(access.path, *self._outlets) else access.path
        return self._resolved(call, access).removeprefix(self._root) or "/"

    def refresh(self, call: Call, access: Access) -> None:
        """Show what another process has done to the file, unless the run has changed it too."""
        real = (path := self._resolved(call, access)).removeprefix(self._root)
        if path in self._decided and real not in self.changed and os.path.isfile(path):
            with _leaving_no_trace(os.path.dirname(path)):
                os.unlink(path)
            self._decided.remove(path)
            self._hollow.discard(path)

    def prepare(self, call: Call, stamp: Callable[[str], str]) -> int | None:
        """Make the call work as it would on the real files. Returns its result, if we made it."""
        paths, result = [], None
        for access in call.accesses:
            is_outside = not is_under(path := access.path, self._root)
            if access.use in CHANGES or not is_outside:
                paths.append(path := self._resolved(call, access))
            if is_under(path, self._root):
                result = result or self._prepare_inside(call, path, access.use)
            elif access.use in CHANGES:
                result = result or -self._error_outside(path, access.use) or None
            elif self.changed:
                self._check_that_it_is_current(os.path.normpath(path), access.use)
        if len(paths) == 2 and result is None and landlock.version() < landlock.FIRST_WITH_MOVES:
            return self._move(call, *paths)
        return result

    def _resolved(self, call: Call, access: Access) -> str:
        return resolve(access.path, access.follows, call.thread, self._link_at)

    def _link_at(self, path: str) -> str | None:
        folder, real = os.path.dirname(path), path.removeprefix(self._root)
        if path not in self._decided and folder in self._mirrored and os.path.lexists(real):
            with _leaving_no_trace(folder):
                self._make(path)
        try:
            return os.readlink(path)
        except OSError:
            return None

    def _make(self, path: str) -> None:
        """Make an entry like the real one: a link, an empty folder or a hollow file."""
        self._decided.add(path)
        try:
            status = os.lstat(real := path.removeprefix(self._root))
        except OSError:
            return
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(real)
            os.symlink(self._root + target if target.startswith("/") else target, path)
        elif real in _NEVER_COPIED or stat.S_IFMT(status.st_mode) not in (
            stat.S_IFDIR,
            stat.S_IFREG,
        ):
            return os.symlink(real, path)
        else:
            if stat.S_ISDIR(status.st_mode):
                os.mkdir(path)
                self._mirrored.add(path)
            else:
                os.mknod(path)
                os.truncate(path, status.st_size)
                self._hollow.add(path)
            os.chmod(path, _rights_to(real, status))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)

    def _list(self, folder: str) -> None:
        if folder in self._mirrored and _may(
            real := folder.removeprefix(self._root) or "/", os.R_OK
        ):
            with _leaving_no_trace(folder):
                for path in (f"{folder}/{name}" for name in os.listdir(real)):
                    if path not in self._decided:
                        self._make(path)

    def _fill(self, path: str) -> None:
        real = path.removeprefix(self._root)
        if path in self._hollow and os.path.lexists(path) and _may(real, os.R_OK):
            with _leaving_no_trace(path):
                shutil.copyfile(real, path)
            self._hollow.remove(path)

    def _fill_all(self, path: str) -> None:
        """Copy all that is in a folder, before it is moved.

        Once it has another name, we could no longer tell which real files it stands for.
        """
        self._fill(path)
        self._list(path)
        self._mirrored.discard(path)
        if os.path.isdir(path) and not os.path.islink(path):
            for name in os.listdir(path):
                self._fill_all(f"{path}/{name}")

    def _note_change(self, path: str, use: Use) -> None:
        if os.path.lexists(path):
            is_idle = use is Use.CREATE or (use in (Use.WRITE, Use.ALTER) and os.path.isdir(path))
        else:
            is_idle = use in (Use.ALTER, Use.REMOVE, Use.MOVE)
            self._hollow.discard(path)  # that one was removed, and this is a new file
            self._mirrored.discard(path)
        if not is_idle:
            self._decided.add(path)
            self.changed.add(real := path.removeprefix(self._root))
            self._has_changes_in.add(os.path.dirname(real))
            if use is Use.MOVE and os.path.isdir(path):
                self._moved_folders.append(real)

    def _prepare_inside(self, call: Call, path: str, use: Use) -> int | None:
        if use in CHANGES:
            self._note_change(path, use)
        if use is Use.READ and path in self._hollow and self._is_better_lent(call, path):
            descriptor = os.open(path.removeprefix(self._root), os.O_RDONLY)
            try:
                return self._lend(call, descriptor)
            finally:
                os.close(descriptor)
        is_emptied = use in (Use.WRITE, Use.ALTER) and call.open_flags & os.O_TRUNC
        if use is Use.MOVE or (use is Use.REPLACE and call.name == "renameat2"):
            self._fill_all(path)
        elif is_emptied and _may(path, os.W_OK):
            self._hollow.discard(path)
        elif use is Use.REMOVE:
            self._list(path)
        elif use in (Use.READ, Use.RUN, Use.WRITE, Use.ALTER, Use.REPLACE):
            self._list(path)
            self._fill(path)
        return None

    def _is_better_lent(self, call: Call, path: str) -> bool:
        if not _may(path, os.R_OK) or call.open_flags & os.O_DIRECTORY:
            return False
        if (size := os.path.getsize(path)) <= min(MAX_FILE_TO_READ, self._room_to_read):
            self._room_to_read -= size
            return False
        with open(f"/proc/{call.thread}/comm", "rb") as name:
            return name.read() not in _COPYING_PROGRAMS

    def _error_outside(self, path: str, use: Use) -> int:
        """The error of a change outside the copy, or 0 where that is no file of the user's."""
        is_ours = is_under(path, *self._outlets) or self._shared_memory.lets_change(path, use)
        if is_ours or holds_no_files(path):
            return 0
        if "/__pycache__" in path:  # Python does without, when Landlock says no
            return 0
        if error := error_outside(path, use):
            return error
        raise Refused(f"changes {path} by its full path, which lies outside its private copy")

    def _check_that_it_is_current(self, path: str, use: Use) -> None:
        """Refuse a use by the full path of a file that the run has changed.

        By its full path, the run would find the real file and miss its own change.
        """
        is_stale = path in self.changed or is_under(path, *self._moved_folders)
        if (
            not is_stale
            and use is Use.READ
            and path in self._has_changes_in
            and os.path.isdir(path)
        ):
            # Python itself lists the folder of a package that is installed as editable.
            is_stale = not any(name.endswith((".py", ".toml")) for name in os.listdir(path))
        if is_stale:
            raise Refused(f"changes {path} in its private copy, and then uses it by its full path")

    def _move(self, call: Call, source: str, target: str) -> int | None:
        """The first version of Landlock lets nothing be moved from one folder to another."""
        if os.path.dirname(source) == os.path.dirname(target) or not all(
            is_under(path, self._root) for path in (source, target)
        ):
            return None
        try:
            (os.link if call.name.startswith("link") else os.rename)(source, target)
        except OSError as error:
            return -(error.errno or 1)
        return 0
