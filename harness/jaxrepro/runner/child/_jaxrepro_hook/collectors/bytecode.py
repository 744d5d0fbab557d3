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


def _mirrored(path: str) -> str:
    path = os.path.abspath(path)
    is_ours = path.startswith((_SCRATCH, os.path.dirname(_MIRROR)))
    return path if is_ours or not path.endswith(".pyc") else _MIRROR + path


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

    def get_data(self: object, path: str) -> Any:
        is_missing = str(path).endswith(".pyc") and not os.access(path, os.F_OK)
        return read(self, _mirrored(path) if is_missing else path)

    loader.get_data = get_data
    loader.set_data = lambda self, path, data, **more: write(self, _mirrored(path), data, **more)
