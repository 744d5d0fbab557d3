"""What runs on a Dask worker. It needs no set-up beyond having jaxrepro installed."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from distributed import get_worker
from distributed.core import Status

from jaxrepro.envs.cache import built_names
from jaxrepro.run import inputs
from jaxrepro.run.cluster.parcel import unpack
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.run.run_job import run_job
from jaxrepro.system import paths
from jaxrepro.system.cores import claim_cores
from jaxrepro.system.errors import Cancelled, CannotRun, Interrupted, JaxreproError
from jaxrepro.system.machine import this_machine
from jaxrepro.system.processes.protection import protection_in
from jaxrepro.system.processes.scratch import scratch_folder

POLL_S = 0.2
SHUTDOWN_GRACE_S = 3.0
_FROM_OUTSIDE = ("SIGTERM", "SIGKILL", "SIGINT", "SIGHUP")


@dataclass(frozen=True)
class Survey:
    code: str
    machine: str
    has_gpu: bool
    environments: set[str]


@cache
def code_version() -> str:
    """Parcels and verdicts agree only between identical harnesses, whatever their numbers."""
    skipped = ("repros", "timings")
    files = (
        f
        for f in paths.PACKAGE.rglob("*.py")
        if f.relative_to(paths.PACKAGE).parts[0] not in skipped
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def survey() -> Survey:
    machine = this_machine()
    return Survey(code_version(), machine["id"], bool(machine["gpus"]), built_names())


@contextmanager
def _until_unwanted() -> Iterator[threading.Event]:
    """Dask cannot interrupt a task, so look for its cancellation and for the worker's end."""
    worker, stop = get_worker(), threading.Event()
    key = worker.get_current_task()

    def look() -> None:
        while not stop.wait(POLL_S):
            task = worker.state.tasks.get(key)
            leaving = worker.status in (Status.closing, Status.closed, Status.failed)
            if leaving or task is None or task.state == "cancelled":
                stop.set()

    threading.Thread(target=look, daemon=True).start()
    try:
        yield stop
    finally:
        stop.set()


def _check_that_files_are_safe(job: Job, scratch: Path) -> None:
    """Nobody can be asked here, and a worker may share the user's disks."""
    has_agreed = job.overrides.in_place or job.overrides.accepts_risk
    if job.is_users and not has_agreed and not protection_in(scratch.parent).is_whole:
        raise CannotRun(
            "A worker cannot protect your files, so it did not run your program.",
            "`jaxrepro doctor` there says why. With --in-place it runs all the same.",
        )


def run_parcel(data: bytes) -> Record | JaxreproError:
    # Workers of one host may each have a cache, and so a lock, of their own.
    host_locks = Path(tempfile.gettempdir(), f"jaxrepro-workers-{os.getuid()}")
    try:
        with _until_unwanted() as stop, scratch_folder() as scratch:
            job = unpack(data, scratch)
            _check_that_files_are_safe(job, scratch)
            with claim_cores(alone=job.alone, stop=stop, folder=host_locks):
                record = run_job(job, stop)
            # A node that shuts down signals all its processes, in no set order.
            if record["kind"] in _FROM_OUTSIDE and stop.wait(SHUTDOWN_GRACE_S):
                raise Cancelled
            if job.is_users and inputs.lie_within(record, scratch):
                record["parcel"] = ""  # the sender fills in the hash
            return record
    except Cancelled:
        return Interrupted()
    except JaxreproError as error:
        return error
