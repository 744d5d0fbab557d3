"""Shared and exclusive file locks. The kernel frees them when their holder dies."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jaxrepro.system.errors import Cancelled

POLL_S = 0.02


@contextmanager
def try_lock(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Yield whether the lock was free, and hold it if so."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Lock files are never deleted: that would let two holders lock different inodes.
    with path.open("a+b") as file:
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = True
        yield held


@contextmanager
def lock(
    path: Path, *, shared: bool = False, stop: threading.Event | None = None
) -> Iterator[None]:
    """Wait for the lock. It polls, because Ctrl-C cannot wake a thread that sleeps in flock."""
    stop = stop or threading.Event()
    while True:
        with try_lock(path, shared=shared) as held:
            if held:
                yield
                return
        if stop.wait(POLL_S):
            raise Cancelled
