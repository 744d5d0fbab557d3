"""Say which parts of a marked program ran, what they gave, and which calls opened a data file.

The harness has put `_noted_begin(number)` before each statement, and has wrapped expressions as
`_noted_value(_noted_begin(number), expression)`.
"""

from __future__ import annotations

import builtins
import itertools
import os
import sys
import threading
from collections import Counter

from ..as_code import EXACT, PLAIN, VARIED, as_code
from ..core import FOLDER, tell
from ..whose import is_users

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_VISITS = 4  # of each place, after which it costs next to nothing
_NOT_DATA = (
    *("/dev/", "/proc/", "/sys/", "/etc/", "/usr/", FOLDER, sys.prefix, sys.base_prefix),
    os.environ.get("TMPDIR", FOLDER),
)
_visits: Counter[int] = Counter()
_clock = itertools.count(1)
_first_plain: dict[int, str] = {}
_opened: list[str] = []
_thread = threading.local()


def _begin(number: int) -> int:
    _visits[number] += 1
    if _visits[number] <= MAX_VISITS:
        tell(**{f"reached {number}": next(_clock)})
        vars(_thread).setdefault("open", []).append(number)
    return number


def _code(value: object, form: int, arrays: list[object]) -> str:
    try:
        return as_code(value, form, arrays)
    except Exception:  # nothing in the program may be disturbed by this
        return ""


def _value(number: int, value: Any) -> Any:
    unfinished = vars(_thread).get("open", [])
    if number in unfinished:
        del unfinished[unfinished.index(number) :]
        arrays: list[object] = []
        plain, varied = _code(value, PLAIN, arrays), _code(value, VARIED, arrays)
        exact = _code(value, EXACT, arrays) if _opened and _visits[number] == 1 else ""
        is_steady = _first_plain.setdefault(number, plain) == plain
        tell(**{f"value {number}": (plain, varied, exact, is_steady, bool(arrays))})
    return value


def _on_event(event: str, args: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(args[0], (str, os.PathLike)) and args[2] & 3 != os.O_WRONLY:
        path, unfinished = os.path.abspath(args[0]), vars(_thread).get("open")
        is_data = not (path.endswith((".py", ".pyc")) or path.startswith(_NOT_DATA))
        if unfinished and is_data and is_users(path) and os.path.isfile(path):
            _opened.append(path)
            tell(**{f"reader {unfinished[-1]}": True})


def start() -> None:
    vars(builtins).update(_noted_begin=_begin, _noted_value=_value)
    sys.addaudithook(_on_event)
