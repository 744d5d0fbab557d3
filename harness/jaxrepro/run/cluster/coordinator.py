"""Send jobs to a Dask scheduler, and store what comes back. Only this side writes the store."""

import asyncio
import logging
import queue
import re
import time
import uuid
import warnings
from collections import OrderedDict
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm.core import connect

from jaxrepro.run.cluster.parcel import Packer
from jaxrepro.run.cluster.placement import Placement, choose_workers
from jaxrepro.run.cluster.worker import Survey, code_version, run_parcel, survey
from jaxrepro.run.executors.executor import Done, Dropped, Event, Executor, Notice, NotRun, Task
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.run.recording import scrubber_for, shareable_target
from jaxrepro.run.store.files import Store
from jaxrepro.system.errors import CannotRun, Interrupted, JaxreproError, Trouble, UsageError

CONNECT_S = 5
ROLL_CALL_S = 1.0
# Enough to keep each thread fed, and few enough that placement knows what was built meanwhile.
IN_FLIGHT_PER_THREAD = 3
MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class _Sent:
    task: Task
    attempt: int
    placement: Placement


def _lost_scheduler() -> Trouble:
    return Trouble("The Dask scheduler is gone.", "Start it, and run the command again.")


class Cluster(Executor):
    is_remote = True

    def __init__(self, client: Any, store: Store) -> None:
        super().__init__(store)
        self._client, self._packer = client, Packer(store.folder)
        self._workers: dict[str, Survey] = {}
        self._threads = 0
        self._called_at = 0.0
        self._had_workers = True
        self._sendable: set[tuple[str, int]] = set()
        self._queued: OrderedDict[Task, int] = OrderedDict()  # each with its attempt
        self._flying: dict[Any, _Sent] = {}  # by future
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._dropped: list[Task] = []

    @property
    def slots(self) -> int:
        self._roll_call()
        return max(self._threads, 1)

    def had_these_inputs(self, job: Job, record: Record) -> bool:
        return record.get("parcel") == self._packer.fingerprint(job.target)

    def _enqueue(self, task: Task) -> None:
        if (kind := (task.job.target.name, id(task.job.installation))) not in self._sendable:
            self._packer.pack(task.job)  # refuse what cannot be sent before anything runs
            self._sendable.add(kind)
        self._queued[task] = 1

    def cancel(self, task: Task) -> None:
        futures = [future for future, sent in self._flying.items() if sent.task is task]
        for future in futures:
            del self._flying[future]
            future.release()
        if self._queued.pop(task, None) or futures:
            self._dropped.append(task)

    def _is_busy(self) -> bool:
        return bool(self._dropped)

    def _send_again(self, sent: _Sent, attempt: int) -> None:
        self._queued[sent.task] = attempt
        self._queued.move_to_end(sent.task, last=False)

    def _poll(self, timeout_s: float) -> Event | None:
        if self._dropped:
            return Dropped(self._dropped.pop())
        self._roll_call()
        had_workers, self._had_workers = self._had_workers, bool(self._workers)
        if had_workers and not self._workers:
            return Notice("The scheduler has no workers. Waiting for one; Ctrl-C stops.")
        for future, sent in list(self._flying.items()):
            stranded = self._workers.keys().isdisjoint(sent.placement.workers)
            if sent.placement.strict and stranded and not future.done():
                del self._flying[future]
                future.cancel()
                self._send_again(sent, sent.attempt)
        while self._queued and len(self._flying) < self._threads * IN_FLIGHT_PER_THREAD:
            task, attempt = self._queued.popitem(last=False)
            self._send(_Sent(task, attempt, choose_workers(task.job, self._workers)))
        try:
            future = self._finished.get(timeout=timeout_s)
        except queue.Empty:
            return None
        return self._receive(future, self._flying.pop(future)) if future in self._flying else None

    def _send(self, sent: _Sent) -> None:
        future = self._client.submit(
            run_parcel,
            self._packer.pack(sent.task.job),
            key=f"jaxrepro-{uuid.uuid4().hex}",
            workers=sent.placement.workers or None,
            allow_other_workers=bool(sent.placement.workers) and not sent.placement.strict,
        )
        self._flying[future] = sent
        future.add_done_callback(self._finished.put)

    def _receive(self, future: Any, sent: _Sent) -> Done | NotRun | None:
        """Turn a worker's answer into an event. None when the job must run again."""
        task, job = sent.task, sent.task.job
        try:
            result: Record | JaxreproError = self._result(future)
        except KilledWorker:
            result = Interrupted()
        except Trouble as trouble:
            result = trouble
        finally:
            future.release()
        if isinstance(result, Interrupted):
            if sent.attempt < MAX_ATTEMPTS:
                self._send_again(sent, sent.attempt + 1)
                return None
            result = CannotRun(
                f"Its workers kept dying under {job.target.name}.", "See their logs."
            )
        if isinstance(result, JaxreproError):
            return NotRun(task, result)
        if result["python"]:  # it ran, so that machine has the environment now
            for worker in self._workers.values():
                if worker.machine == result["machine"]["id"]:
                    worker.environments.add(job.environment.name)
        result["key"], result["target"] = job.key, shareable_target(job.target, scrubber_for(job))
        if "parcel" in result:
            result["parcel"] = self._packer.fingerprint(job.target)
        return self._keep(task, result)

    def _result(self, future: Any) -> Any:
        """Wait for a result. One that was lost with its worker is computed again."""
        try:
            return future.result()
        except (CancelledError, OSError) as error:
            if self._client.status != "running" or isinstance(error, CancelledError):
                raise _lost_scheduler() from error
            raise Trouble(
                f"A worker failed: {error}.", "See its log, and run the command again."
            ) from error

    def _roll_call(self) -> None:
        if self._client.status != "running":
            raise _lost_scheduler()
        if time.monotonic() < self._called_at + ROLL_CALL_S:
            return
        try:
            threads = self._client.nthreads()
            asked = [name for name in threads if name not in self._workers]
            answers = self._client.run(survey, workers=asked, on_error="return") if asked else {}
        except OSError as error:
            if self._client.status != "running":
                raise _lost_scheduler() from error
            return  # a worker left in mid-call
        for name, answer in answers.items():
            if isinstance(answer, Survey) and answer.code == code_version():
                self._workers[name] = answer
            elif isinstance(answer, Survey | ImportError | AttributeError):
                raise UsageError(
                    f"The worker {name} has another version of jaxrepro, or none.",
                    "Install this very version on the scheduler and on every worker.",
                )
        self._workers = {name: s for name, s in self._workers.items() if name in threads}
        self._threads = sum(threads[name] for name in self._workers)
        self._called_at = time.monotonic()


async def _knock(address: str) -> None:
    """A Client that fails to connect is slow and noisy to collect, so try without one first."""
    settings = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    await (await connect(address, timeout=CONNECT_S, **settings)).close()  # type: ignore[no-untyped-call]


@contextmanager
def connected(address: str, store: Store) -> Iterator[Cluster]:
    if not re.fullmatch(r"((tcp|tls)://)?(\[[\da-fA-F:.]+\]|[\w.-]+):\d{1,5}", address):
        raise UsageError(
            f"{address!r} is not a scheduler's address.", "Write it like tcp://127.0.0.1:8786."
        )
    # Dask logs a traceback for each trouble that we go on to name in a sentence.
    for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", message="Sending large graph")
    try:
        with ThreadPoolExecutor(1) as apart:  # a notebook's thread has an event loop already
            apart.submit(asyncio.run, _knock(address)).result()
        client = Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise Trouble(
            f"No Dask scheduler answers at {address}: {str(error.__cause__ or error).rstrip('.')}.",
            "Check the address and any TLS settings. `make cluster` starts one on this machine.",
        ) from error
    try:
        yield Cluster(client, store)
    finally:
        client.close(timeout=CONNECT_S)  # type: ignore[no-untyped-call]
