"""Keeps timing runs apart from all other work, across every command that shares a cache."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from jaxrepro import paths
from jaxrepro.locks import lock


@contextmanager
def claim_cores(*, alone: bool, stop: threading.Event | None = None) -> Iterator[None]:
    folder = paths.cache_dir() / "locks"
    with ExitStack() as held:
        # Whoever waits keeps the gate, so that a stream of ordinary jobs cannot starve a timing.
        with lock(folder / "gate", stop=stop):
            held.enter_context(lock(folder / "cores", shared=not alone, stop=stop))
        yield
