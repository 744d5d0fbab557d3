"""Say which signals have a handler in Python: any of them could end a wait."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os

from ..core import tell

_handled: set[int] = set()


def _announce() -> None:
    tell(handled_signals=sorted(_handled))


def start() -> None:
    install = _signal.signal

    def signal(number: int, handler: object, /) -> object:
        previous, before = install(number, handler), set(_handled)
        if callable(handler) and handler is not _signal.default_int_handler:
            _handled.add(int(number))
        else:
            _handled.discard(number)
        if _handled != before:
            _announce()
        return previous

    _signal.signal = signal
    os.register_at_fork(after_in_child=_announce)
