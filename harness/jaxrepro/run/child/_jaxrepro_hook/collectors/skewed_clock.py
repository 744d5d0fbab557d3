"""Give the program a racing clock and more memory in use, so what it prints of those differs."""

from __future__ import annotations

import datetime
import gc
import os
import sys
import time
from collections import Counter

from ..whose import is_users

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

SPEED, JUMP_S, JUMPS_AT_A_LINE = 3, 1.3, 3
BALLAST_BYTES = 64 * 2**20
_OURS = os.path.dirname(os.path.dirname(__file__))
_SHOW_TIMES = ("<timeit-src>", os.path.join(os.path.dirname(os.__file__), "logging"))
_began = time.perf_counter()
_true_time = time.perf_counter
_readings: Counter[tuple[str, int]] = Counter()
_ballast: list[bytes] = []


def _ahead_s(caller: FrameType, *, is_for_timeouts: bool = False) -> float:
    """Libraries keep the true clock for their timeouts, and so does Python itself."""
    file = caller.f_code.co_filename
    is_a_librarys = "-packages/" in file and not file.startswith(_OURS)
    if not (
        is_users(file) or file.startswith(_SHOW_TIMES) or (is_a_librarys and not is_for_timeouts)
    ):
        return 0.0
    site = file, caller.f_lineno
    _readings[site] = min(_readings[site] + 1, JUMPS_AT_A_LINE)
    return (_true_time() - _began) * (SPEED - 1) + JUMP_S * sum(_readings.values())


class _Clock:
    def __init__(self, name: str) -> None:
        self._read, self._name = getattr(time, name), name

    def __call__(self) -> Any:
        ahead_s = _ahead_s(sys._getframe(1), is_for_timeouts="monotonic" in self._name)
        return self._read() + (int(ahead_s * 1e9) if self._name.endswith("_ns") else ahead_s)


def _skew_datetime() -> None:
    true_now = vars(datetime.datetime)["now"]

    def now(cls: Any, tz: Any = None) -> Any:
        ahead = datetime.timedelta(seconds=_ahead_s(sys._getframe(1), is_for_timeouts=True))
        return true_now(cls, tz) + ahead

    # A built-in type refuses new attributes, and a subclass would fail libraries' checks of types.
    gc.get_referents(vars(datetime.datetime))[0]["now"] = classmethod(now)


def start() -> None:
    _ballast.append(b"x" * BALLAST_BYTES)
    _skew_datetime()
    for clock in ("time", "monotonic", "perf_counter", "process_time", "thread_time"):
        for name in (clock, f"{clock}_ns"):
            setattr(time, name, _Clock(name))
