"""Show the user's code a clock that races, so that whatever it prints of times must differ."""

from __future__ import annotations

import sys
import time
from collections import Counter

from ..whose import is_users

SPEED, JUMP_S, JUMPS_AT_A_LINE = 3, 1.3, 3
_began = time.perf_counter()
_true_time = time.perf_counter
_readings: Counter[tuple[str, int]] = Counter()


class _Clock:
    def __init__(self, name: str) -> None:
        self._read, self._is_ns = getattr(time, name), name.endswith("_ns")

    def __call__(self) -> float:
        caller, now = sys._getframe(1), self._read()
        file = caller.f_code.co_filename
        if not (is_users(file) or file == "<timeit-src>"):
            return now  # type: ignore[no-any-return]
        site = file, caller.f_lineno
        _readings[site] = min(_readings[site] + 1, JUMPS_AT_A_LINE)
        ahead_s = (_true_time() - _began) * (SPEED - 1) + JUMP_S * sum(_readings.values())
        return now + (int(ahead_s * 1e9) if self._is_ns else ahead_s)  # type: ignore[no-any-return]


def start() -> None:
    for clock in ("time", "monotonic", "perf_counter", "process_time", "thread_time"):
        for name in (clock, f"{clock}_ns"):
            setattr(time, name, _Clock(name))
