"""Where jobs run: on this machine's cores, or on the workers of a Dask cluster."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from jaxrepro.errors import UsageError
from jaxrepro.extras import require_extra
from jaxrepro.runner.job import Job
from jaxrepro.store.files import Store
from jaxrepro.sweep.pool import Event, Pool


class Executor(Protocol):
    def run(self, jobs: Sequence[Job], sweep: str | None = None) -> Generator[Event, None, None]:
        """Each record is stored before it is announced. Leaving the iterator ends every job."""


@contextmanager
def open_executor(
    store: Store, slots: int | None = None, scheduler: str | None = None
) -> Iterator[Executor]:
    if scheduler is None:
        yield Pool(store, slots)
        return
    if slots is not None:
        raise UsageError(
            "--jobs has no effect with --scheduler.", "Give the workers --nthreads instead."
        )
    require_extra("dask", "distributed", needed_for="--scheduler")
    from jaxrepro.cluster.coordinator import connected

    with connected(scheduler, store) as cluster:
        yield cluster
