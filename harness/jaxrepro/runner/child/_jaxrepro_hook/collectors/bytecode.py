"""Keep the bytecode that Python compiles in our cache, out of the user's folders.

PYTHONPYCACHEPREFIX would do that too, but it ignores all the bytecode that is already there.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader

from ..core import FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MIRROR = os.environ.get("JAXREPRO_BYTECODE", "")
_SCRATCH = os.path.dirname(FOLDER)


def _is_mirrored(path: str) -> bool:
    ours = (_SCRATCH, os.path.dirname(_MIRROR))
    return str(path).endswith(".pyc") and not os.path.abspath(path).startswith(ours)


def _stamp(source: str) -> bytes:
    """Python's own stamp has whole seconds, and so misses a quick edit that keeps the size."""
    status = os.stat(source)
    return b"%d %d %d\n" % (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def _write_all_the_same(loader: Any) -> None:
    """An environment that compiled every import anew would look slower than one that we built."""
    code_of = loader.get_code

    def get_code(self: object, name: str) -> Any:
        sys.dont_write_bytecode = False
        try:
            return code_of(self, name)
        finally:
            sys.dont_write_bytecode = True

    loader.get_code = get_code


def start() -> None:
    loader: Any = SourceFileLoader
    if sys.dont_write_bytecode:
        _write_all_the_same(loader)
    read, write = loader.get_data, loader.set_data

    def get_data(self: Any, path: str) -> Any:
        if not _is_mirrored(path) or os.access(path, os.F_OK):
            return read(self, path)
        stamp, kept = _stamp(self.path), read(self, _MIRROR + os.path.abspath(path))
        if not kept.startswith(stamp):
            raise FileNotFoundError(path)
        return kept[len(stamp) :]

    def set_data(self: Any, path: str, data: bytes, **more: Any) -> None:
        if _is_mirrored(path):
            path, data = _MIRROR + os.path.abspath(path), _stamp(self.path) + data
        write(self, path, data, **more)

    loader.get_data, loader.set_data = get_data, set_data
