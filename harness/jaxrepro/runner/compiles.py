"""Name and time a run's compiles, by the marks that the `compiling` collector leaves."""

import os
from collections.abc import Iterable
from pathlib import Path

from jaxrepro.runner.hook import ProcessLog


def _marks(logs_folder: Path, pid: int) -> list[Path]:
    return list(logs_folder.glob(f"{pid}.*.compiling"))


def unfinished_compile(logs: Iterable[ProcessLog]) -> str | None:
    """The module that a run which has ended had been compiling for longest."""
    marks = (mark for log in logs for mark in _marks(log.folder, log.pid))
    oldest = min(marks, key=lambda mark: mark.lstat().st_mtime, default=None)
    return os.readlink(oldest) if oldest else None


class CompileClock:
    """It looks only at each tick, so it counts up to two ticks too little."""

    def __init__(self, logs_folder: Path) -> None:
        self._logs_folder, self._ages = logs_folder, dict[Path, float]()
        self.longest_s = 0.0

    def tick(self, seconds: float, pids: Iterable[int]) -> None:
        marks = (mark for pid in pids for mark in _marks(self._logs_folder, pid))
        before = self._ages
        self._ages = {mark: before[mark] + seconds if mark in before else 0.0 for mark in marks}
        self.longest_s = max([self.longest_s, *self._ages.values()])
