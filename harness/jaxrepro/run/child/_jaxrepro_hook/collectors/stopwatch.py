"""Time imports, tracing and compiling. It waits for nothing, and leaves dispatch as it is."""

from __future__ import annotations

import atexit
import contextlib
import sys

from .. import ledger
from ..core import after_jax_import, tell
from ..internals import if_it_fits, plain_name, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


@contextlib.contextmanager
def _timed(original: Any, *args: Any, **keywords: Any) -> Iterator[None]:
    given = dict(zip(("fmt", "fun_name", "event"), args), **keywords)
    compiles = "backend_compile" in str(given.get("event"))
    phase, name = "compile" if compiles else "trace", plain_name(given.get("fun_name"))
    with ledger.span(phase, name, counts=compiles), original(*args, **keywords):
        yield


def _time_jax(_: object) -> None:
    with if_it_fits("tracing and compiling"):
        wrap("dispatch", "log_elapsed_time", _timed)


def _finish() -> None:
    with if_it_fits("phases"):
        ledger.settle()
        tell(costs=ledger.statement())


def start() -> None:
    bootstrap: Any = sys.modules["_frozen_importlib"]
    load = bootstrap._find_and_load

    def timed_import(name: str, *args: Any) -> Any:
        with ledger.span("import", name.partition(".")[0]):
            return load(name, *args)

    bootstrap._find_and_load = timed_import
    ledger.enter(("other", "", ("", 0, "")))
    after_jax_import.append(_time_jax)
    atexit.register(_finish)
