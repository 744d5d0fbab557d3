"""Say when the script's code has finished, what it raised, and which threads outlive it."""

from __future__ import annotations

import atexit
import faulthandler
import os
import sys
import threading

from ..core import after_jax_import, open_log, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Any

MAX_FRAMES = 100
MAX_MESSAGE = 20_000
_UNHIDDEN = "_jaxrepro_origin"


def _is_at_a_raise(link: TracebackType) -> bool:
    from opcode import opname  # only a run that raises needs it

    code = link.tb_frame.f_code.co_code
    return 0 <= link.tb_lasti < len(code) and opname[code[link.tb_lasti]] == "RAISE_VARARGS"


def _origin_of(link: TracebackType | None) -> dict[str, Any]:
    """Give a traceback's frames, the innermost first, and whether a `raise` began it."""
    frames, is_raise = [], False
    while link is not None:
        code = link.tb_frame.f_code
        frames.append((code.co_filename, link.tb_lineno or 0, code.co_name))
        is_raise = link.tb_next is None and _is_at_a_raise(link)
        link = link.tb_next
    return {"frames": frames[::-1][:MAX_FRAMES], "is_raise": is_raise}


def _see_hidden_frames(_: object) -> None:
    """jax takes its own frames out of a traceback. The program still sees it so."""
    hiding: Any = sys.modules.get("jax._src.traceback_util")
    if hide := getattr(hiding, "filter_traceback", None):

        def filter_traceback(link: TracebackType) -> Any:
            if (error := sys.exc_info()[1]) is not None:
                vars(error)[_UNHIDDEN] = _origin_of(link)
            return hide(link)

        hiding.filter_traceback = filter_traceback


def describe(error: BaseException) -> dict[str, object]:
    shown = _origin_of(error.__traceback__)
    try:
        message = str(error)[:MAX_MESSAGE]
    except Exception:
        message = ""
    return {
        "type": type(error).__name__,
        "assertion": isinstance(error, AssertionError),
        "message": message,
        "frames": shown["frames"],
        "origin": vars(error).get(_UNHIDDEN, shown),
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
    after_jax_import.append(_see_hidden_frames)
