"""Time each computation, by waiting for it. That hides deadlocks and the cost of dispatch."""

from __future__ import annotations

import contextlib
from collections import Counter

from .. import ledger
from ..core import after_jax_import
from ..internals import if_it_fits, plain_name, wrap_calls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_CALLS = 20_000  # of one executable; each timed call costs up to a millisecond
_calls: Counter[int] = Counter()


def _timed(execute: Any, call: Any, *args: Any) -> Any:
    _calls[id(call)] += 1
    if _calls[id(call)] > MAX_CALLS:
        return execute(call, *args)
    with ledger.span("run", plain_name(getattr(call, "name", "")), counts=True):
        results = execute(call, *args)
        with contextlib.suppress(Exception):  # the program meets it when it reads the result
            for result in results:
                result.block_until_ready()
        return results


def _is_wanted(executable: Any) -> bool:
    return _calls[id(getattr(executable, "unsafe_call", None))] < MAX_CALLS


def _time_calls(_: object) -> None:
    with if_it_fits("each computation's time"):
        wrap_calls(_timed, _is_wanted)


def start() -> None:
    after_jax_import.append(_time_calls)
