"""Say what libraries warn will change, even where Python's filters would hide the warning."""

from __future__ import annotations

import sys
import warnings

from ..core import tell
from ..whose import is_users, site_of, users_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

MAX_WARNINGS, MAX_TEXT = 200, 1000
_OF_CHANGES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
_told: set[tuple[str, tuple[str, int, str]]] = set()


def _note(message: Any, category: Any, caller: FrameType) -> None:
    kind = type(message) if isinstance(message, Warning) else category
    is_of_a_change = isinstance(kind, type) and issubclass(kind, _OF_CHANGES)
    if not is_of_a_change or is_users(caller.f_code.co_filename) or len(_told) >= MAX_WARNINGS:
        return
    text, site = str(message)[:MAX_TEXT], site_of(next(users_frames(caller), None))
    if (text, site) not in _told:
        _told.add((text, site))
        module = caller.f_globals.get("__name__", "").partition(".")[0]
        tell(**{f"warned {len(_told)}": {"message": text, "module": module, "site": site}})


def start() -> None:
    warn = warnings.warn

    def noting(
        message: Any, category: Any = None, stacklevel: int = 1, *more: Any, **named: Any
    ) -> None:
        _note(message, category, sys._getframe(1))
        warn(message, category, max(stacklevel, 1) + 1, *more, **named)

    warnings.warn = noting
