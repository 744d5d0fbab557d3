"""What every request holds, and the store and the executor that it asks for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.run.executors.executor import Event, Executor, Notice
from jaxrepro.run.executors.pool import Pool
from jaxrepro.run.job import Overrides
from jaxrepro.run.store.files import Store
from jaxrepro.system import paths
from jaxrepro.system.errors import UsageError
from jaxrepro.system.extras import require_extra

Listener = Callable[[Event], None]


@dataclass(frozen=True, kw_only=True)
class Request:
    """A field is named after its flag, and means the same."""

    overrides: Overrides = field(default_factory=Overrides)
    results: Path | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError("--jobs must be at least 1.", "Leave it out for the default.")
        if self.jobs and self.scheduler is not None:
            raise UsageError(
                "--jobs has no effect with --scheduler.", "Give the workers --nthreads instead."
            )

    def writable_store(self, listen: Listener) -> Store:
        folder = self.results.absolute() if self.results else paths.results_dir()
        (store := Store(folder, lambda text: listen(Notice(text)))).check_writable()
        return store

    @contextmanager
    def executor(self, store: Store | None, default_slots: int | None = None) -> Iterator[Executor]:
        if self.scheduler is None or store is None:
            yield Pool(store, self.jobs or default_slots)
            return
        require_extra("dask", "distributed", needed_for="--scheduler")
        from jaxrepro.run.cluster.coordinator import connected

        with connected(self.scheduler, store) as cluster:
            yield cluster


def saying_to(listen: Listener) -> Callable[[str], None]:
    return lambda text: listen(Notice(text))
