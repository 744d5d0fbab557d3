"""Say when the script's code has finished, what it raised, and which threads outlive it."""

from __future__ import annotations

import atexit
import faulthandler
import os
import sys
import threading

from ..core import open_log, tell

MAX_FRAMES = 100
MAX_MESSAGE = 20_000


def describe(error: BaseException) -> dict[str, object]:
    frames, link = [], error.__traceback__
    while link is not None:
        code = link.tb_frame.f_code
        frames.append((code.co_filename, link.tb_lineno or 0, code.co_name))
        link = link.tb_next
    try:
        message = str(error)[:MAX_MESSAGE]
    except Exception:
        message = ""
    return {
        "type": type(error).__name__,
        "assertion": isinstance(error, AssertionError),
        "message": message,
        "frames": frames[::-1][:MAX_FRAMES],
    }


def dump_threads(suffix: str) -> None:
    try:
        log = open_log(suffix)
        faulthandler.dump_traceback(log, all_threads=True)
        os.close(log)
    except OSError:
        pass


def _dump_survivors() -> None:
    # From here on faulthandler may be gone, and it is these threads that crash or hang an exit.
    if len(sys._current_frames()) > 1:
        dump_threads("exit")


def start() -> None:
    # Python calls this first when the script's code is done, however it ended.
    shutdown = threading._shutdown  # type: ignore[attr-defined]

    def finished() -> None:
        error = getattr(sys, "last_value", None)
        tell(finished=True, exception=describe(error) if isinstance(error, BaseException) else None)
        shutdown()

    threading._shutdown = finished  # type: ignore[attr-defined]
    atexit.register(_dump_survivors)
