"""Keeps timing runs apart from all other work, across every command that shares a cache."""

import platform
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from jaxrepro import paths
from jaxrepro.hashing import digest
from jaxrepro.locks import lock


@contextmanager
def claim_cores(
    *, alone: bool, stop: threading.Event | None = None, folder: Path | None = None
) -> Iterator[None]:
    # Hosts can share a cache, as they share a home folder, and still have cores of their own.
    folder = folder or paths.cache_dir() / "locks" / digest(platform.node())
    with ExitStack() as held:
        # Whoever waits keeps the gate, so that a stream of ordinary jobs cannot starve a timing.
        with lock(folder / "gate", stop=stop):
            held.enter_context(lock(folder / "cores", shared=not alone, stop=stop))
        yield
