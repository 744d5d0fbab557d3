"""What is done inside a run's mount namespace: setting it up, adding layers, moving files.

Everything there is read-only but for our own folders and the layers. A layer is an overlay at a
folder's real path, whose changes go to a folder of ours.
https://docs.kernel.org/filesystems/overlayfs.html
"""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat

from . import kernel
from .places import KERNELS_OWN, is_under


def mount_points() -> dict[str, tuple[str, bool]]:
    """The kind of each, and whether it is writable."""
    found = {}
    with open("/proc/self/mountinfo", "rb") as lines:
        for fields in map(bytes.split, lines):
            path = re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), fields[4])
            kind = fields[fields.index(b"-") + 1].decode()
            found[os.fsdecode(path)] = kind, fields[5].startswith(b"rw")
    return found


def _by_descriptor(path: str) -> str:
    """Give a name that holds no comma, and still leads there once something is mounted over it."""
    return f"/proc/self/fd/{os.open(path, os.O_PATH)}"


def unshare() -> bool:
    """Enter a mount namespace, and say whether that took a user namespace with only our ids."""
    with contextlib.suppress(PermissionError):
        kernel.call("unshare", kernel.NEW_MOUNTS)
        return False
    user, group = os.geteuid(), os.getegid()
    kernel.call("unshare", kernel.NEW_USER | kernel.NEW_MOUNTS)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    return True


def lock_all_but(outlets: list[str], hiding_place: str) -> int:
    """Make all else read-only. Returns a root under which the real files stay within reach."""
    writable = [path for path, (_, is_writable) in mount_points().items() if is_writable]
    kernel.mount("none", "/", kernel.RECURSIVE | kernel.PRIVATE)
    kernel.set_read_only("/", True, recursive=True)
    for path in (each for each in writable if is_under(each, *KERNELS_OWN)):
        with contextlib.suppress(OSError):
            kernel.set_read_only(path, False)
    kernel.mount("/", hiding_place, kernel.BIND | kernel.RECURSIVE)
    real_root = os.open(hiding_place, os.O_PATH)
    kernel.mount("tmpfs", hiding_place, kind="tmpfs")
    for folder in outlets:
        kernel.mount(folder, folder, kernel.BIND | kernel.RECURSIVE)
        kernel.set_read_only(folder, False)
    return real_root


def add_layer(top: str, real: str, place: str, ours_below: list[str]) -> None:
    """Cover `top` with an overlay of `real`. Our own mounts below it are brought back on top."""
    os.mkdir(upper := f"{place}/upper")
    os.mkdir(work := f"{place}/work")
    buried = {path: _by_descriptor(path) for path in ours_below}
    lower, upper, work = map(_by_descriptor, (real, upper, work))
    # Without `volatile`, the end of each run would wait until the whole disk is synced.
    options = f"lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"
    kernel.mount("overlay", top, kind="overlay", options=options)
    for path, handle in buried.items():
        kernel.mount(handle, path, kernel.MOVE)


def forget_lookups(top: str) -> None:
    """Make a layer look at the real files again: it remembers even those that were missing."""
    kernel.mount("none", top, kernel.REMOUNT)


def share(path: str, real: str) -> None:
    """Show the real socket or pipe, since a copy would reach nobody."""
    kernel.mount(real, path, kernel.BIND)
    kernel.set_read_only(path, False)


def copy_file(source: str, target: str) -> None:
    """Copy a file so that it replaces the target in one step. The two can be the same."""
    import shutil

    partial = f"{os.path.dirname(target)}/.jaxrepro-{os.urandom(6).hex()}"
    shutil.copy2(source, partial, follow_symlinks=False)
    os.replace(partial, target)


def move(source: str, target: str) -> None:
    """Rename, also where an overlay will not: a folder that it did not make, or across layers."""
    import shutil

    try:
        return os.rename(source, target)
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EOVERFLOW):
            raise
    if not stat.S_ISDIR((status := os.lstat(source)).st_mode):
        copy_file(source, target)
        return os.unlink(source)
    with contextlib.suppress(FileNotFoundError):
        os.rmdir(target)  # it fails just where the rename would
    os.mkdir(target)
    for name in os.listdir(source):
        move(f"{source}/{name}", f"{target}/{name}")
    shutil.copymode(source, target)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    os.rmdir(source)
