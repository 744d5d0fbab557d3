"""Notice when the program's own time limit ends it, and keep the stacks of that moment.

Such limits are a SIGALRM handler that raises, a timer thread that exits, and `timeout` around the
command. pytest-timeout uses the first two.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import faulthandler
import os
import threading

from ..core import open_lasting_log, tell
from .ending import describe, dump_threads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _note_limit(error: BaseException | None) -> None:
    dump_threads("limit")
    raised = None if error is None or isinstance(error, SystemExit) else describe(error)
    tell(time_limit={"raised": raised, "test": os.environ.get("PYTEST_CURRENT_TEST", "")})


class _WatchedAlarm:
    def __init__(self, handler: Any) -> None:
        self.handler = handler

    def __call__(self, *args: object) -> None:
        try:
            self.handler(*args)
        except BaseException as error:
            _note_limit(error)
            raise


def _unwatched(handler: object) -> object:
    return handler.handler if isinstance(handler, _WatchedAlarm) else handler


def _is_under_timeout() -> bool:
    """Whether the `timeout` command started this process, directly or not, within the run."""
    pid = os.getppid()
    try:
        while os.getsid(pid) == os.getsid(0):
            with open(f"/proc/{pid}/stat", "rb") as file:
                name, _, fields = file.read().rpartition(b")")
            if name.endswith(b"(timeout"):
                return True
            if not (pid := int(fields.split()[1])):
                break
    except OSError:
        pass
    return False


def _watch_signals(*, under_timeout: bool) -> None:
    install, installed, owner = _signal.signal, _signal.getsignal, os.getpid()
    log = open_lasting_log("limit") if under_timeout else -1

    def signal(number: int, handler: object, /) -> object:
        if number == _signal.SIGALRM and callable(handler):
            handler = _WatchedAlarm(handler)
        previous = install(number, handler)
        if under_timeout and number == _signal.SIGTERM and os.getpid() == owner:
            # Registering again does nothing, and unregistering puts the old handler back.
            faulthandler.unregister(number)
            install(number, handler)
            faulthandler.register(number, log, all_threads=True, chain=True)
        return _unwatched(previous)

    _signal.signal = signal
    _signal.getsignal = lambda number, /: _unwatched(installed(number))
    if under_timeout:
        tell(under_timeout=True)
        faulthandler.register(_signal.SIGTERM, log, all_threads=True, chain=True)
        os.register_at_fork(after_in_child=lambda: faulthandler.unregister(_signal.SIGTERM))


def start() -> None:
    exit_at_once = os._exit

    def _exit(status: int) -> None:
        if status and isinstance(threading.current_thread(), threading.Timer):
            _note_limit(None)
        exit_at_once(status)

    _exit.__module__, _exit.__qualname__ = "os", "_exit"  # so that it can still be pickled
    os._exit = _exit  # type: ignore[assignment]
    _watch_signals(under_timeout=_is_under_timeout())
