"""Name the compile that a run did not finish, by the marks of the `compiling` collector."""

import os
from collections.abc import Iterable

from jaxrepro.run.hook import ProcessLog


def unfinished_compile(logs: Iterable[ProcessLog]) -> str | None:
    """The module that a run which has ended had been compiling for longest."""
    marks = (mark for log in logs for mark in log.folder.glob(f"{log.pid}.*.compiling"))
    oldest = min(marks, key=lambda mark: mark.lstat().st_mtime, default=None)
    return os.readlink(oldest) if oldest else None
