"""Say what libraries log, warn of, and print as they are imported.

That differs between releases, and is not the program's output. Only the numbers in a log line
of a library other than jax may be results.
"""

from __future__ import annotations

import contextlib
import os
import sys
from importlib import import_module

from ..core import FOLDER, after_jax_import, tell
from ..whose import is_users

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_MESSAGES, MAX_BYTES = 1000, 2**22
_told: set[str] = set()


def _tell_once(text: str, *, may_hold_results: bool = False) -> None:
    if text not in _told and len(_told) < MAX_MESSAGES:
        _told.add(text)
        tell(**{f"logged {text[:2000]}": may_hold_results})


def _listen_to_logging(_: object) -> None:
    logging = import_module("logging")
    make_record = logging.getLogRecordFactory()

    def noting(*args: Any, **keywords: Any) -> Any:
        record = make_record(*args, **keywords)
        with contextlib.suppress(Exception):
            is_jaxs = record.name.partition(".")[0] in ("jax", "jaxlib", "jax_plugins", "py")
            if is_jaxs or not is_users(record.pathname):
                _tell_once(record.getMessage(), may_hold_results=not is_jaxs)
        return record

    logging.setLogRecordFactory(noting)


def _is_a_notice(frame: Any) -> bool:
    """Whether a library writes it as it is imported, or as a warning."""
    warning = None
    while frame and not is_users(file := frame.f_code.co_filename):
        if frame.f_code.co_name == "_showwarnmsg":
            warning = frame.f_locals["msg"]
        # Native code warns with no frame of its own, and in other categories than programs do.
        is_a_librarys = warning and ("-packages/" in file or warning.category is not UserWarning)
        if is_a_librarys or file.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _note_notices(stream: Any, copy: str | None = None) -> None:
    """The copy tells Python's lines from XLA's, whose messages can run over many."""
    write, pieces, room = stream.write, [""], [MAX_BYTES]

    def noting(text: str) -> Any:
        written = write(text)
        if _is_a_notice(sys._getframe().f_back):
            *lines, pieces[0] = (pieces[0] + text).split("\n")
            for line in filter(str.strip, lines):
                _tell_once(line)
        if copy and room[0] > 0:
            room[0] -= len(text)
            with contextlib.suppress(OSError), open(copy, "ab") as file:
                file.write(text.encode(errors="replace"))
        return written

    stream.write = noting


def start() -> None:
    if sys.stdout:
        _note_notices(sys.stdout)
    if sys.stderr:
        _note_notices(sys.stderr, os.path.join(FOLDER, "kept", "stderr.python"))
    after_jax_import.append(_listen_to_logging)
