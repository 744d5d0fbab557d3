"""Keep timings apart from other work, and GPU jobs from each other, across all commands."""

import os
import platform
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from jaxrepro import paths
from jaxrepro.hashing import digest
from jaxrepro.locks import lock


def _host_locks(*group: str) -> Path:
    # Hosts can share a cache, as they share a home folder, and still have cores of their own.
    return paths.cache_dir() / "locks" / digest(platform.node(), *group)


def claim_gpu(stop: threading.Event) -> AbstractContextManager[None]:
    """jax takes three quarters of each GPU's memory as it starts, so two jobs cannot share one."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return lock(_host_locks() / f"gpu-{digest(visible)}", stop=stop)


@contextmanager
def claim_cores(
    *, alone: bool, stop: threading.Event | None = None, folder: Path | None = None
) -> Iterator[None]:
    folder = folder or _host_locks(*os.environ.get("JAXREPRO_TIMING_GROUP", "").split())
    with ExitStack() as held:
        # Whoever waits keeps the gate, so that a stream of ordinary jobs cannot starve a timing.
        with lock(folder / "gate", stop=stop):
            held.enter_context(lock(folder / "cores", shared=not alone, stop=stop))
        yield


@contextmanager
def claim_machine(*, alone: bool, gpu: bool, stop: threading.Event) -> Iterator[None]:
    with claim_gpu(stop) if gpu else nullcontext(), claim_cores(alone=alone, stop=stop):
        yield
