"""Say what jax warns of, even where Python's filters would hide the warning."""

from __future__ import annotations

import sys
import warnings

from ..core import tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def start() -> None:
    warn = warnings.warn

    def noting(
        message: Any, category: Any = None, stacklevel: int = 1, *more: Any, **named: Any
    ) -> None:
        if sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] in ("jax", "jaxlib"):
            tell(**{f"warned {str(message)[:1000]}": True})
        warn(message, category, stacklevel + 1, *more, **named)

    warnings.warn = noting
