"""Keep what Python writes away from the user's own files.

The run stands in a private copy of the user's folder. A path into the original goes to the copy.
Any other path moves to a shadow of the file system once it is written to, and is read from there.
"""

from __future__ import annotations

import builtins
import io
import os
import sys
import threading

from ..core import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SCRATCH = os.path.realpath(os.path.dirname(FOLDER))
_SHADOW = os.path.join(_SCRATCH, "elsewhere")
_ORIGINAL = os.environ.get("JAXREPRO_USERS_FOLDER", "")
_COPY = os.environ.get("JAXREPRO_PRIVATE_FOLDER", "")
_CACHES = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
_LEFT_ALONE = (_SCRATCH, "/dev", "/proc", "/sys", *map(os.path.realpath, (_CACHES, sys.prefix)))
# What each function does to its paths: a change keeps the content, and the others need none.
_READ, _CHANGE, _REPLACE, _CREATE = range(4)
_USES = {
    **dict.fromkeys(("stat", "lstat", "access", "listdir", "scandir", "chdir"), (_READ,)),
    **dict.fromkeys(("chmod", "utime", "truncate"), (_CHANGE,)),
    **dict.fromkeys(("remove", "unlink", "rmdir"), (_REPLACE,)),
    **dict.fromkeys(("rename", "replace"), (_CHANGE, _REPLACE)),
    "link": (_READ, _CREATE),
    "symlink": (None, _CREATE),
    "mkdir": (_CREATE,),
}
_FOLLOW_LINKS = {
    "open",
    *(name for name, uses in _USES.items() if uses in ((_READ,), (_CHANGE,))),
} - {"lstat"}
_moved: set[str] = set()
_thread = threading.local()


def _is_under(path: str, *folders: str) -> bool:
    return any(
        folder and (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep) for folder in folders
    )


def _resolved(path: str, follow: bool) -> str:
    folder, name = os.path.split(path.rstrip(os.sep) or path)
    whole = follow or name in ("", ".", "..")
    return os.path.realpath(path) if whole else os.path.join(os.path.realpath(folder), name)


def _move_to_shadow(real: str, use: int) -> None:
    import shutil

    os.makedirs(os.path.dirname(shadow := _SHADOW + real), exist_ok=True)
    if os.path.isdir(real) and use == _CHANGE:
        shutil.copytree(real, shadow, symlinks=True, dirs_exist_ok=True)
    elif os.path.isdir(real):
        os.makedirs(shadow, exist_ok=True)
    elif os.path.isfile(real):
        shutil.copyfile(real if use == _CHANGE else os.devnull, shadow)
    _moved.add(real)


def _place(path: str, use: int, follow: bool) -> str | None:
    """Where the path must go instead, if anywhere."""
    real = given = _resolved(path, follow)
    if _is_under(real, _ORIGINAL) and not _is_under(real, _SCRATCH):
        real = _resolved(_COPY + os.sep + real[len(_ORIGINAL) :], follow)
    if _is_under(real, *_LEFT_ALONE):
        return None if real == given else real
    if _is_under(real, *_moved) or os.path.isfile(_SHADOW + real):
        return _SHADOW + real
    exists, has_a_folder = os.path.exists(real), os.path.isdir(os.path.dirname(real))
    is_special = exists and not (os.path.isfile(real) or os.path.isdir(real))
    if use == _READ or is_special or (exists and use == _CREATE) or not has_a_folder:
        return None if real == given else real
    _move_to_shadow(real, use)
    return _SHADOW + real


def _use_of_open(how: str | int) -> int:
    if isinstance(how, str):
        return next(
            (
                use
                for mark, use in (("x", _CREATE), ("w", _REPLACE), ("a", _CHANGE), ("+", _CHANGE))
                if mark in how
            ),
            _READ,
        )
    marks = ((os.O_EXCL, _CREATE), (os.O_TRUNC, _REPLACE), (os.O_WRONLY | os.O_RDWR, _CHANGE))
    is_nameless = how & os.O_DIRECTORY
    return next((use for mark, use in marks if how & mark and not is_nameless), _READ)


class _Redirected:
    """Not a function, since an old pathlib would make a method of that."""

    def __init__(self, function: Any) -> None:
        self.__wrapped__, self.__name__ = function, function.__name__

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if getattr(_thread, "is_busy", False):
            return self.__wrapped__(*args, **keywords)
        _thread.is_busy = True
        try:
            placed = self._placed(list(args), keywords)
        finally:
            _thread.is_busy = False
        return self.__wrapped__(*placed, **keywords)

    def _placed(self, args: list[Any], keywords: dict[str, Any]) -> list[Any]:
        if not args:
            args = [
                keywords.pop(name) for name in ("file", "path", "src", "dst") if name in keywords
            ]
        how = args[1] if args[1:] else keywords.get("mode", keywords.get("flags", "r"))
        uses = _USES.get(self.__name__) or (_use_of_open(keywords.get("flags", how)),)
        follow = self.__name__ in _FOLLOW_LINKS and keywords.get("follow_symlinks", True)
        descriptor = keywords.get("dir_fd")
        for index, (path, use) in enumerate(zip(args, uses)):
            if use is not None and isinstance(path, (str, bytes, os.PathLike)) and os.fspath(path):
                folder = "" if descriptor is None else f"/proc/self/fd/{descriptor}"
                if place := _place(os.path.join(folder, os.fsdecode(path)), use, follow):
                    args[index] = os.fsencode(place) if isinstance(path, bytes) else place
        return args


def start() -> None:
    builtins.open = io.open = _Redirected(io.open)
    for name in (*_USES, "open"):
        setattr(os, name, _Redirected(getattr(os, name)))
