"""What the guard reports, and whose line it blames."""

from __future__ import annotations

import inspect
import linecache
import os
import re
import sys
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import NamedTuple

ADVICE = {
    "jax-in-callback": "JAX work inside a host callback can deadlock. Use np.asarray on its "
    "arguments, and numpy from there on",
    "fork-after-jax": "a fork after JAX has started its threads can deadlock the child. Use the "
    "spawn start method",
    "daemon-thread-in-jax": "a daemon thread still inside JAX can crash the exit. Stop and join it",
}
_OURS = os.path.dirname(os.path.dirname(__file__))
_STDLIB = os.path.dirname(os.__file__)


class Finding(NamedTuple):
    file: str
    line: int
    rule: str

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.rule}: {ADVICE[self.rule]}."


class HazardError(RuntimeError):
    """Raised at the spot by a strict guard."""


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_jax_name(module: object) -> bool:
    return str(module).partition(".")[0] in ("jax", "jaxlib")


def is_in_jax(frame: FrameType) -> bool:
    return _is_jax_name(frame.f_globals.get("__name__"))


def is_blamable(frame: FrameType) -> bool:
    """The user's code or a dependency's: not jax, the standard library or ourselves."""
    file = frame.f_code.co_filename
    standard = file.startswith((_STDLIB + os.sep, "<frozen")) and "-packages" not in file
    return not (standard or is_in_jax(frame) or file.startswith(_OURS + os.sep))


def line_of(frame: FrameType) -> tuple[str, int]:
    return frame.f_code.co_filename, frame.f_lineno or 0


def callers_line() -> tuple[str, int]:
    return next(map(line_of, filter(is_blamable, outwards(sys._getframe()))), ("<unknown>", 0))


def _named_on_line(frame: FrameType) -> Iterator[tuple[object, bool]]:
    """The values of the line's names, and whether each is called. No code is run to find them."""
    code = linecache.getline(*line_of(frame)).partition("#")[0]
    for dotted, bracket in re.findall(r"(?<![\w.])([A-Za-z_][\w.]*)(\(?)", code):
        first, *rest = dotted.split(".")
        value = frame.f_locals.get(first, frame.f_globals.get(first))
        for attribute in rest:
            yield value, False
            value = inspect.getattr_static(value, attribute, None)
        yield value, bool(bracket)


def calls_jitted_function(frame: FrameType) -> bool:
    named = _named_on_line(frame)
    return any(called and type(value).__name__ == "PjitFunction" for value, called in named)


def _names_jax_object(frame: FrameType) -> bool:
    """Whether the frame's line names something of jax's.

    A cached jitted call has no Python frame, so the line that makes it has to tell.
    """
    return any(
        _is_jax_name(value.__name__ if isinstance(value, ModuleType) else type(value).__module__)
        for value, _ in _named_on_line(frame)
    )


def is_installed(file: str) -> bool:
    return "-packages" + os.sep in file


def where_jax_is_entered(outermost_first: list[FrameType]) -> tuple[str, int] | None:
    """The first line that calls into jax. Deeper ones are the bodies of jitted functions.

    If that line is a library's, this gives the user's line that called the library, if any.
    """
    users_line = None
    for frame, callee in zip(outermost_first, outermost_first[1:]):
        if is_blamable(frame):
            if not is_installed(frame.f_code.co_filename):
                users_line = line_of(frame)
            if is_in_jax(callee) or calls_jitted_function(frame):
                return users_line or line_of(frame)
    return None


def line_inside_jax(innermost: FrameType) -> tuple[str, int] | None:
    """The line from which a thread is working in JAX right now, if it is."""
    frames = list(outwards(innermost))
    inside = any(map(is_in_jax, frames)) or (
        is_blamable(innermost) and _names_jax_object(innermost)
    )
    return next(map(line_of, filter(is_blamable, frames)), None) if inside else None
