"""Keep the bytecode that Python compiles in our cache, and keep imports quick.

PYTHONPYCACHEPREFIX would also keep it out of the user's folders, but it ignores all the
bytecode that is already there.
"""

from __future__ import annotations

import os
import sys
from importlib import _bootstrap_external
from importlib.machinery import SourceFileLoader

from ..core import FOLDER
from ..unwatched import content_of, status_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MIRROR = os.environ.get("JAXREPRO_BYTECODE", "")
_SCRATCH = os.path.dirname(FOLDER)


def _is_mirrored(path: str) -> bool:
    ours = (_SCRATCH, _MIRROR)
    return str(path).endswith(".pyc") and not os.path.abspath(path).startswith(ours)


def _stamp(source: str) -> bytes:
    """Give what says whether a source file has changed.

    Python's own stamp has whole seconds, and so misses a quick edit that keeps the size.
    """
    status = status_of(source)
    return b"%d %d %d\n" % (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def _write_all_the_same(loader: Any) -> None:
    """Cache a module's bytecode even where Python was told not to.

    An environment that compiled every import anew would look slower than one that we built.
    """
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
        if not str(path).endswith(".pyc") or os.path.abspath(path).startswith(_SCRATCH):
            return read(self, path)
        try:
            return content_of(path)  # it follows from its source, which the keeper has seen
        except FileNotFoundError:
            if not _is_mirrored(path):
                raise
        stamp, kept = _stamp(self.path), content_of(_MIRROR + os.path.abspath(path))
        if not kept.startswith(stamp):
            raise FileNotFoundError(path)
        return kept[len(stamp) :]

    def set_data(self: Any, path: str, data: bytes, **more: Any) -> None:
        if _is_mirrored(path):
            path, data = _MIRROR + os.path.abspath(path), _stamp(self.path) + data
        write(self, path, data, **more)

    loader.get_data, loader.set_data = get_data, set_data
    vars(_bootstrap_external)["_path_stat"] = status_of
