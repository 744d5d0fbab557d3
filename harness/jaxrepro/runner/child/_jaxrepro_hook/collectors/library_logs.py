"""Say what jax itself logs, and what libraries print as they are imported.

That differs between releases, and is not the program's output.
"""

from __future__ import annotations

import contextlib
import sys
from importlib import import_module

from ..core import after_jax_import, tell
from ..whose import is_users

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_MESSAGES = 500
_told: set[str] = set()
SHORTEST_NOTICE = 12  # a shorter text could be part of the program's own lines


def _tell_once(text: str) -> None:
    if text not in _told and len(_told) < MAX_MESSAGES:
        _told.add(text)
        tell(**{f"logged {text[:2000]}": True})


def _listen(_: object) -> None:
    logging = import_module("logging")
    make_record = logging.getLogRecordFactory()

    def noting(*args: Any, **keywords: Any) -> Any:
        record = make_record(*args, **keywords)
        with contextlib.suppress(Exception):
            if record.name.partition(".")[0] in ("jax", "jaxlib", "jax_plugins", "py"):
                _tell_once(record.getMessage())
        return record

    logging.setLogRecordFactory(noting)


def _is_importing_a_library(frame: Any) -> bool:
    while frame and not is_users(file := frame.f_code.co_filename):
        if file.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _note_notices(stream: Any) -> None:
    write, pieces = stream.write, [""]

    def noting(text: str) -> Any:
        written = write(text)
        if _is_importing_a_library(sys._getframe().f_back):
            *lines, pieces[0] = (pieces[0] + text).split("\n")
            for line in lines:
                if len(line.strip()) >= SHORTEST_NOTICE:
                    _tell_once(line)
        return written

    stream.write = noting


def start() -> None:
    if sys.stdout:
        _note_notices(sys.stdout)
    after_jax_import.append(_listen)
