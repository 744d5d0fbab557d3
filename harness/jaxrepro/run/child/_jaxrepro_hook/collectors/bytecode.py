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
_OUR_ENVIRONMENTS = os.path.join(os.path.dirname(_MIRROR), "envs", "")


def _is_mirrored(path: str) -> bool:
    ours = (_SCRATCH, _MIRROR)
    return str(path).endswith(".pyc") and not os.path.abspath(path).startswith(ours)


def _place_and_stamp(compiled: str, source: str) -> tuple[str, bytes]:
    """Give where a file's bytecode is kept, and what says whether its source has changed.

    Python's own stamp has whole seconds, and so misses a quick edit that keeps the size.
    """
    status = status_of(source)
    if compiled.startswith(_OUR_ENVIRONMENTS):
        # They hold links to the same files, so one's bytecode serves all. A new link changes ctime.
        place = f"{_MIRROR}/shared/{status.st_ino}.{os.path.basename(compiled)}"
        return place, b"%d %d\n" % (status.st_size, status.st_mtime_ns)
    stamp = b"%d %d %d\n" % (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    return _MIRROR + os.path.abspath(compiled), stamp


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
        place, stamp = _place_and_stamp(str(path), self.path)
        if not (kept := content_of(place)).startswith(stamp):
            raise FileNotFoundError(path)
        return kept[len(stamp) :]

    def set_data(self: Any, path: str, data: bytes, **more: Any) -> None:
        if _is_mirrored(path):
            path, stamp = _place_and_stamp(str(path), self.path)
            data = stamp + data
        write(self, path, data, **more)

    loader.get_data, loader.set_data = get_data, set_data
    vars(_bootstrap_external)["_path_stat"] = status_of
