"""Say which test is running. pytest names it in a variable, which cannot be read from outside."""

from __future__ import annotations

import os
from time import time  # by name, since a test may freeze the clock

from ..core import open_log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _note(name: Any, value: Any) -> None:
    if os.fsdecode(name) == "PYTEST_CURRENT_TEST":
        try:
            log = open_log("test")
            os.ftruncate(log, 0)
            os.write(log, b"%f %s\n" % (time(), os.fsencode(value)))
            os.close(log)
        except OSError:
            pass


def start() -> None:
    put, unset = os.putenv, os.unsetenv

    def putenv(name: Any, value: Any, /) -> None:
        put(name, value)
        _note(name, value)

    def unsetenv(name: Any, /) -> None:
        unset(name)
        _note(name, "")

    os.putenv, os.unsetenv = putenv, unsetenv
