"""Make a call on a file again if a signal ended it while it waited for the keeper.

A local disk never ends a call so, and so Python repeats only `open`. It takes a handler of the
program's own, such as that of a repeating timer, and nothing is replaced until there is one.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import functools
import os
import posix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAMES = (
    *("stat", "lstat", "readlink", "listdir", "scandir", "chdir", "mkdir", "rmdir", "remove"),
    *("unlink", "rename", "replace", "link", "symlink", "chmod", "chown", "utime", "truncate"),
    *("getxattr", "listxattr", "setxattr", "mkfifo", "execv", "execve"),
)
_ABILITIES = os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks


def _until_done(function: Any, /, *args: Any, **keywords: Any) -> Any:
    while True:
        try:
            return function(*args, **keywords)
        except InterruptedError:
            continue


def _twice_if_denied(access: Any, /, *args: Any, **keywords: Any) -> bool:
    """Ask again after a refusal, since `os.access` hides its error."""
    return bool(access(*args, **keywords) or access(*args, **keywords))


@functools.cache
def _replace_functions() -> None:
    for name in filter(vars(posix).__contains__, (*_NAMES, "access")):
        function, again = (
            getattr(posix, name),
            _twice_if_denied if name == "access" else _until_done,
        )
        restarting = functools.update_wrapper(functools.partial(again, function), function)
        for module in (each for each in (os, posix) if getattr(each, name) is function):
            setattr(module, name, restarting)
        for functions in (each for each in _ABILITIES if function in each):
            functions.add(restarting)


def start() -> None:
    install = _signal.signal

    def signal(number: int, handler: object, /) -> object:
        if callable(handler) and number not in (_signal.SIGINT, _signal.SIGTERM):
            _replace_functions()
        return install(number, handler)

    _signal.signal = signal
