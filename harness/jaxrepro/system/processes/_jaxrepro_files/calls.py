"""The system calls that name a file: their numbers, and where their paths are."""

from __future__ import annotations

import os
from enum import Enum, auto


class Use(Enum):
    LOOK = auto()  # at its size, times or rights
    READ = auto()  # its content, or the names in a folder
    RUN = auto()
    ENTER = auto()
    CONNECT = auto()
    WRITE = auto()  # its content; it is made if it is missing
    ALTER = auto()  # a file that exists: its content, times or rights
    CREATE = auto()  # a file that does not exist
    REMOVE = auto()
    MOVE = auto()  # the source of a rename or of a hard link
    REPLACE = auto()  # the target of a rename


CHANGES = frozenset({Use.WRITE, Use.ALTER, Use.CREATE, Use.REMOVE, Use.MOVE, Use.REPLACE})
AT_NO_FOLLOW, AT_EMPTY_PATH = 0x100, 0x1000


class Operand:
    """One file that a call names. `folder`, `path` and `flags` are places among its arguments."""

    def __init__(
        self,
        use: Use,
        folder: int | None,
        path: int | None,
        follows: bool,
        flags: int | None = None,
    ) -> None:
        self.use, self.folder, self.path = use, folder, path
        self.follows, self.flags = follows, flags


def _plain(use: Use, follows: bool = True, at: int = 0) -> list[Operand]:
    return [Operand(use, None, at, follows)]


def _relative(
    use: Use, follows: bool = True, flags: int | None = None, at: int = 0
) -> list[Operand]:
    return [Operand(use, at, at + 1, follows, flags)]


_BY_DESCRIPTOR = [Operand(Use.ALTER, 0, None, True)]
_RENAME_AT = _relative(Use.MOVE, False) + _relative(Use.REPLACE, False, at=2)
# By name: its number on x86-64, its number on arm64, and its operands.
_TABLE: dict[str, tuple[int, int | None, list[Operand]]] = {
    "open": (2, None, _plain(Use.READ)),
    "openat": (257, 56, _relative(Use.READ)),
    "creat": (85, None, _plain(Use.WRITE)),
    "stat": (4, None, _plain(Use.LOOK)),
    "lstat": (6, None, _plain(Use.LOOK, False)),
    "newfstatat": (262, 79, _relative(Use.LOOK, flags=3)),
    "statx": (332, 291, _relative(Use.LOOK, flags=2)),
    "access": (21, None, _plain(Use.LOOK)),
    "faccessat": (269, 48, _relative(Use.LOOK)),
    "faccessat2": (439, 439, _relative(Use.LOOK, flags=3)),
    "readlink": (89, None, _plain(Use.LOOK, False)),
    "readlinkat": (267, 78, _relative(Use.LOOK, False)),
    "statfs": (137, 43, _plain(Use.LOOK)),
    "getxattr": (191, 8, _plain(Use.LOOK)),
    "lgetxattr": (192, 9, _plain(Use.LOOK, False)),
    "listxattr": (194, 11, _plain(Use.LOOK)),
    "llistxattr": (195, 12, _plain(Use.LOOK, False)),
    "inotify_add_watch": (254, 27, _plain(Use.ENTER, at=1)),
    "execve": (59, 221, _plain(Use.RUN)),
    "execveat": (322, 281, _relative(Use.RUN, flags=4)),
    "chdir": (80, 49, _plain(Use.ENTER)),
    "connect": (42, 203, _plain(Use.CONNECT, at=1)),
    "bind": (49, 200, _plain(Use.CREATE, False, at=1)),
    "mkdir": (83, None, _plain(Use.CREATE, False)),
    "mkdirat": (258, 34, _relative(Use.CREATE, False)),
    "mknod": (133, None, _plain(Use.CREATE, False)),
    "mknodat": (259, 33, _relative(Use.CREATE, False)),
    "symlink": (88, None, _plain(Use.CREATE, False, at=1)),
    "symlinkat": (266, 36, _relative(Use.CREATE, False, at=1)),
    "link": (86, None, _plain(Use.MOVE, False) + _plain(Use.CREATE, False, at=1)),
    "linkat": (265, 37, _relative(Use.MOVE, False) + _relative(Use.CREATE, False, at=2)),
    "unlink": (87, None, _plain(Use.REMOVE, False)),
    "unlinkat": (263, 35, _relative(Use.REMOVE, False)),
    "rmdir": (84, None, _plain(Use.REMOVE, False)),
    "rename": (82, None, _plain(Use.MOVE, False) + _plain(Use.REPLACE, False, at=1)),
    "renameat": (264, 38, _RENAME_AT),
    "renameat2": (316, 276, _RENAME_AT),
    "truncate": (76, 45, _plain(Use.ALTER)),
    "chmod": (90, None, _plain(Use.ALTER)),
    "fchmod": (91, 52, _BY_DESCRIPTOR),
    "fchmodat": (268, 53, _relative(Use.ALTER)),
    "fchmodat2": (452, 452, _relative(Use.ALTER, flags=3)),
    "chown": (92, None, _plain(Use.ALTER)),
    "lchown": (94, None, _plain(Use.ALTER, False)),
    "fchown": (93, 55, _BY_DESCRIPTOR),
    "fchownat": (260, 54, _relative(Use.ALTER, flags=4)),
    "utime": (132, None, _plain(Use.ALTER)),
    "utimes": (235, None, _plain(Use.ALTER)),
    "futimesat": (261, None, _relative(Use.ALTER)),
    "utimensat": (280, 88, _relative(Use.ALTER, flags=3)),
    "setxattr": (188, 5, _plain(Use.ALTER)),
    "lsetxattr": (189, 6, _plain(Use.ALTER, False)),
    "fsetxattr": (190, 7, _BY_DESCRIPTOR),
    "removexattr": (197, 14, _plain(Use.ALTER)),
    "lremovexattr": (198, 15, _plain(Use.ALTER, False)),
    "fremovexattr": (199, 16, _BY_DESCRIPTOR),
}
# Other ways to open a file: io_uring_setup and openat2. Older kernels lack them, so libraries
# fall back to the calls above.
DECLINED = (425, 437)
# The architecture's mark in a filter, the number of seccomp itself, and its column above.
ARCHITECTURES = {"x86_64": (0xC000003E, 317, 0), "aarch64": (0xC00000B7, 277, 1)}


def calls_of(machine: str) -> dict[int, tuple[str, list[Operand]]]:
    """Give each system call's name and operands, by its number."""
    column = ARCHITECTURES[machine][2]
    return {
        number: (name, operands)
        for name, (*numbers, operands) in _TABLE.items()
        if (number := numbers[column]) is not None
    }


def use_of_open(flags: int) -> Use:
    if flags & os.O_PATH:
        return Use.ENTER
    if flags & os.O_CREAT:
        return Use.CREATE if flags & os.O_EXCL else Use.WRITE
    return Use.ALTER if flags & (os.O_ACCMODE | os.O_TRUNC) else Use.READ
