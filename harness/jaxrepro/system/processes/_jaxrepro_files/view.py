"""A run's copy-on-write view of all files, at their real paths.

It begins read-only. A folder gets its layer just before the run first enters it or writes there, so
a run pays only for the folders that it uses, and no other disk is touched.
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable

from . import kernel, mounts
from .calls import CHANGES, Use
from .listener import Access, Call
from .places import (
    SHARED_MEMORY,
    Refused,
    error_outside,
    holds_no_files,
    is_under,
    resolve,
)
from .shared_memory import SharedMemory

_SELDOM_WRITTEN = ("/usr", "/etc", "/lib", "/lib64")  # every program lists folders there
_NO_REPLACE, _EXCHANGE = 1, 2
_LIKE_THE_REAL_RENAME = {errno.ENOTEMPTY, errno.ENOTDIR, errno.EISDIR, errno.EINVAL, errno.ENOENT}


def enter_namespace(outlets: list[str], workshop: str) -> list[int]:
    """Move the run's first process into a namespace. Gives the descriptors for the `View`."""
    os.makedirs(hiding_place := f"{workshop}/real")
    has_own_user = mounts.unshare()
    real_root = mounts.lock_all_but(outlets, hiding_place)
    kinds = ("user", "mnt") if has_own_user else ("mnt",)
    namespaces = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in kinds]
    if has_own_user and os.geteuid():  # exec would drop them, but a warm keeper's fork calls none
        kernel.drop_capabilities()
    return [os.open("/", os.O_PATH), real_root, *namespaces]


def _steps_to(path: str) -> list[str]:
    """/a, /a/b and /a/b/c, for /a/b/c."""
    names = path.split("/")
    return ["/".join(names[:end]) for end in range(2, len(names) + 1)]


class View:
    def __init__(self, descriptors: list[int], outlets: list[str], workshop: str) -> None:
        self._root, self._real_root, *self._namespaces = descriptors
        self._outlets, self._workshop = outlets, workshop
        self._mount_points = mounts.mount_points()
        self._above_mounts = {
            step for point in self._mount_points for step in _steps_to(point)[:-1]
        }
        self._above_mounts |= {"/", SHARED_MEMORY}  # so that only the folders in them get layers
        self._shared_memory = SharedMemory()
        self._shared: set[str] = set()
        self._cannot_cover: dict[str, str] = {}
        self._has_made_links = False
        self._waiting_for_automount = [
            point for point, (kind, _) in self._mount_points.items() if kind == "autofs"
        ]
        self.layers: dict[str, str] = {}  # by the folder that each covers, where its changes go

    def close(self) -> None:
        self._shared_memory.remove_what_was_made()
        for descriptor in (self._root, self._real_root, *self._namespaces):
            os.close(descriptor)

    def real_path(self, call: Call, access: Access) -> str | None:
        """The path by which to stamp it, if it is not a file of ours."""
        path = self._resolved(call, access) if self._has_made_links else access.path
        return None if is_under(path, *self._outlets) else path

    def refresh(self, call: Call, access: Access) -> None:
        """Show what another process has done to the file, as to one that the run waits for."""
        if top := self._layer_of(self._resolved(call, access)):
            self._inside(lambda: mounts.forget_lookups(top))

    def prepare(self, call: Call, stamp: Callable[[str], str]) -> int | None:
        """Make the call work as it would on the real files. Returns its result, if we made it."""
        self._has_made_links |= call.name.startswith("symlink")
        paths = []
        for access in call.accesses:
            self._check_that_it_is_mounted(access.path)
            is_plain_read = access.use is Use.READ and stamp(access.path).startswith(
                ("file", "error")
            )
            if access.use in (Use.LOOK, Use.RUN) or is_plain_read:
                continue
            paths.append(path := self._resolved(call, access))
            if (
                holds_no_files(path)
                or is_under(path, *self._outlets)
                or self._is_shared(path, access)
            ):
                continue
            if access.use not in CHANGES:
                self._prepare_to_enter(path, is_sure=call.name == "chdir")
            elif error := self._prepare_to_change(path, access):
                return -error
        return self._move(call, *paths) if len(paths) == 2 else None

    def _status(self, path: str) -> os.stat_result | None:
        """Give the status of the file in the view. The path must lead through no link."""
        try:
            return os.lstat(path[1:] or ".", dir_fd=self._root)
        except OSError:
            return None

    def _resolved(self, call: Call, access: Access) -> str:
        def link_at(path: str) -> str | None:
            try:
                return os.readlink(path[1:], dir_fd=self._root)
            except OSError:
                return None

        return resolve(access.path, access.follows, call.thread, link_at)

    def _inside(self, action: Callable[[], object]) -> int:
        """Do something in the run's namespace. Returns its error, or 0."""
        if not (helper := os.fork()):
            try:
                for namespace in self._namespaces:
                    kernel.call("setns", namespace, 0)
                action()
                os._exit(0)
            except BaseException as error:
                os._exit(getattr(error, "errno", None) or errno.EIO)
        return abs(os.waitstatus_to_exitcode(os.waitpid(helper, 0)[1]))

    def _real(self, path: str) -> str:
        return f"/proc/self/fd/{self._real_root}{path}"

    def _layer_of(self, path: str) -> str | None:
        return next((step for step in _steps_to(path)[::-1] if step in self.layers), None)

    def _is_foreign(self, path: str) -> bool:
        """Whether it has another owner or group, which a user namespace's overlay cannot copy."""
        status = self._status(path) if self._namespaces[1:] else None
        return bool(status and (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()))

    def _add_layer(self, top: str) -> None:
        if top in self.layers or top in self._cannot_cover:
            return
        os.mkdir(place := f"{self._workshop}/{len(self.layers) + len(self._cannot_cover)}")
        below = [
            each for each in (*self._outlets, *self._shared, *self.layers) if is_under(each, top)
        ]
        outermost = [each for each in below if not any(s in below for s in _steps_to(each)[:-1])]
        mode = stat.S_IMODE(os.stat(top).st_mode) & ~0o700 | (
            0o700 if os.access(top, os.W_OK) else 0o500
        )

        def cover() -> None:
            mounts.add_layer(top, self._real(top), place, outermost)
            os.chmod(top, mode)

        if error := self._inside(cover):
            self._cannot_cover[top] = os.strerror(error)
        else:
            self.layers[top] = f"{place}/upper"

    def _cover(self, folder: str, *, to_write: bool) -> bool:
        """Give the folder its layer. Returns whether the run can then write there."""
        # The kernel lets no overlay hide a mount, so it begins below the last folder that has one.
        steps = [step for step in _steps_to(folder) if step not in self._above_mounts]
        if not steps or not os.path.isdir(steps[0]) or os.statvfs(steps[0]).f_flag & os.ST_RDONLY:
            return False
        self._add_layer(steps[0])
        if to_write and (top := self._layer_of(folder)):
            for foreign in [s for s in steps[steps.index(top) + 1 :] if self._is_foreign(s)][-1:]:
                self._add_layer(foreign)
                return foreign in self.layers
        return steps[0] in self.layers

    def _prepare_to_enter(self, path: str, *, is_sure: bool) -> None:
        """Put an overlay on a folder before the run opens or enters it.

        A descriptor of a folder, or standing in it, would keep leading past a later layer.
        """
        if is_sure or not is_under(path, *_SELDOM_WRITTEN):
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            self._cover(folder, to_write=is_sure or os.access(folder, os.W_OK))

    def _prepare_to_change(self, path: str, access: Access) -> int:
        """Make a path changeable. Gives the error with which the call must fail, or 0."""
        use, status = access.use, self._status(path)
        if self._shared_memory.lets_change(path, use) or (status and use is Use.CREATE):
            return 0
        is_folder = bool(status and stat.S_ISDIR(status.st_mode))
        if not self._cover(
            path if is_folder and use is Use.ALTER else os.path.dirname(path), to_write=True
        ):
            if error := error_outside(path, use):
                return error
            raise Refused(f"changes {path}, {self._why_it_has_no_layer(path)}")
        if path in self.layers and use in (Use.REMOVE, Use.MOVE, Use.REPLACE):
            raise Refused(f"removes or renames {path}, at which one of its private layers begins")
        if access.base and (start := self._status(os.readlink(access.base))):
            is_covered_since = os.stat(access.base).st_dev != start.st_dev
            if is_covered_since and not error_outside(path, use):
                raise Refused(f"changes {path} by way of a folder that it opened read-only")
        if use in (Use.WRITE, Use.ALTER) and not is_folder and self._is_foreign(path):
            if error := error_outside(path, use):
                return error
            if self._inside(lambda: mounts.copy_file(path, path)):
                raise Refused(f"changes {path}, which has another owner or group")
        return 0

    def _why_it_has_no_layer(self, path: str) -> str:
        for top in (step for step in _steps_to(path) if step in self._cannot_cover):
            return f"and the kernel gives {top} no private layer ({self._cannot_cover[top]})"
        if is_under(path, SHARED_MEMORY):
            return "which it shares with other processes"
        return "and a folder with another disk mounted inside it can have no private layer"

    def _is_shared(self, path: str, access: Access) -> bool:
        """Whether it is a way to talk to another process, which the view then shows as it is."""
        if access.use in (Use.CREATE, Use.REMOVE, Use.MOVE, Use.REPLACE):
            if path in self._shared and not self._inside(lambda: kernel.call("umount2", path, 2)):
                self._shared.remove(path)
            return False
        status, layer = self._status(path), self._layer_of(path)
        if path in self._shared or status is None:
            return path in self._shared
        is_channel = stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)
        is_the_runs_own = layer and os.path.lexists(self.layers[layer] + path[len(layer) :])
        if is_the_runs_own or not is_channel or not os.path.exists(path):
            return False
        if not layer:
            return True
        if not self._inside(lambda: mounts.share(path, self._real(path))):
            self._shared.add(path)
        return path in self._shared

    def _move(self, call: Call, source: str, target: str) -> int | None:
        """Make a rename or a hard link that the kernel would refuse only because of the layers."""
        status, beside = self._status(source), self._status(os.path.dirname(target))
        if status is None or beside is None or holds_no_files(source):
            return None
        layers = self._layer_of(source), self._layer_of(target)
        is_link = call.name.startswith("link")
        is_an_old_folder = stat.S_ISDIR(status.st_mode) and os.path.isdir(source) and not is_link
        if layers[0] == layers[1] and not (
            layers[0] and (is_an_old_folder or self._is_foreign(source))
        ):
            return None
        if (
            len(
                {
                    os.stat(top or os.path.dirname(path)).st_dev
                    for top, path in zip(layers, (source, target))
                }
            )
            > 1
        ):
            return -errno.EXDEV  # they really are on two disks
        flags = call.args[4] if call.name == "renameat2" else 0
        if (is_link or flags & _NO_REPLACE) and self._status(target):
            return -errno.EEXIST
        if not flags & _EXCHANGE:
            act = mounts.copy_file if is_link else mounts.move
            if (
                not (error := self._inside(lambda: act(source, target)))
                or error in _LIKE_THE_REAL_RENAME
            ):
                return -error
        raise Refused(f"renames {source}, which its private layers cannot follow")

    def _check_that_it_is_mounted(self, path: str) -> None:
        """Refuse a disk that is mounted on demand, since it appears only outside the namespace."""
        if self._waiting_for_automount and is_under(path, *self._waiting_for_automount):
            last = next(step for step in _steps_to(path)[::-1] if step in self._mount_points)
            if last in self._waiting_for_automount and path != last and os.path.exists(path):
                raise Refused(f"uses {path}, on a disk that was not mounted when the run began")
