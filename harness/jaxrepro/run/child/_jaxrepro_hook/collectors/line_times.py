"""Sample the main thread's line, to see where the time outside tracing and compiling goes."""

from __future__ import annotations

import _thread
import sys
import threading
import time

from .. import ledger
from ..whose import site_of, users_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

INTERVAL_S = 0.002
_TRANSFORMS = tuple(f"/interpreters/{name}.py" for name in ("ad", "batching", "partial_eval"))


def _phase(innermost: FrameType, users: FrameType | None) -> str:
    frame, files = innermost, []
    while frame is not users and frame.f_back:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    if any(file.endswith(_TRANSFORMS) for file in files):
        return "trace"
    return "run" if any("/jax/" in file for file in files) else "python"


def _sample(main: int) -> None:
    before = ledger.reading()
    while True:
        time.sleep(INTERVAL_S)
        frame, now = sys._current_frames().get(main), ledger.reading()
        if frame and len(ledger.open_spans[main]) == 1:
            users = next(users_frames(frame), None)
            ledger.charge((_phase(frame, users), "", site_of(users)), before, now)
            del users
        del frame  # it would keep the program's arrays alive
        before = now


def start() -> None:
    _thread.start_new_thread(_sample, (threading.get_ident(),))
