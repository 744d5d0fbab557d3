"""Temporary folders. One that a killed command left behind is removed by the next command."""

import contextlib
import fcntl
import functools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxrepro.system.processes._jaxrepro_files.removal import remove_folder

PREFIX, LOCK = "jaxrepro-", ".in-use-by-jaxrepro"


@functools.cache
def _remove_abandoned(parent: str) -> None:
    """Remove the scratch folders that have our lock file, and whose lock is free."""
    for lock in Path(parent).glob(f"{PREFIX}*/{LOCK}"):
        with contextlib.suppress(OSError), lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if lock.parent.lstat().st_uid == os.geteuid() and not lock.parent.is_symlink():
                remove_folder(lock.parent)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _remove_abandoned(tempfile.gettempdir())
    folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
    try:
        # The lock gets its name only once it is held.
        with (unnamed := folder / f"{LOCK}.new").open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            unnamed.rename(folder / LOCK)
            yield folder
    finally:
        remove_folder(folder)
