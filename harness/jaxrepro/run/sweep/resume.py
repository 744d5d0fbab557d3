"""Work out which jobs of a sweep are already in the store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.programs.endings import Kind
from jaxrepro.run.executors.executor import Executor
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record, had_less_than, own_seconds, timed_out
from jaxrepro.run.recording import now
from jaxrepro.system.hashing import digest
from jaxrepro.system.machine import this_machine
from jaxrepro.system.units import MIB


@dataclass(frozen=True)
class Remainder:
    sweep: str  # PLAN@START, stored with each run
    done: list[tuple[Job, Record]]
    to_run: list[Job]


def stands_for(record: Record, job: Job) -> bool:
    """Whether a stored run of the same experiment would have ended alike under the job's limits."""
    if job.alone and not record["alone"]:
        return False
    if had_less_than(record, job.limits.timeout_s):
        return False
    if record.get("advancing") and job.limits.waits_while_advancing:
        return False
    needed_s = min(own_seconds(record), record["timeout_s"])
    if not timed_out(record) and needed_s > job.limits.timeout_s:
        return False
    if record["kind"] == Kind.MEMORY:
        return record["memory_mb"] >= job.limits.memory // MIB
    return record["peak_rss_mb"] <= job.limits.memory / MIB


def _had_these_inputs(executor: Executor, job: Job, record: Record) -> bool:
    """Whether a stored run read the same files as a new one would.

    A run that was skipped before it began has read nothing. One in place is wanted for real.
    A version of a library never changes.
    """
    if not job.is_users or job.target.library or record["python"] is None:
        return True
    return not job.overrides.in_place and executor.had_these_inputs(job, record)


def stored_runs(executor: Executor, jobs: Sequence[Job]) -> dict[str, list[Record]]:
    """The stored runs that answer for these jobs, by job key, oldest first."""
    machine, store = None if executor.is_remote else this_machine()["id"], executor.store
    by_key = {job.key: job for job in jobs}
    found = defaultdict(list)
    for record in store.records({job.target.name for job in jobs}, machine) if store else ():
        job = by_key.get(record["key"])
        if job and stands_for(record, job) and _had_these_inputs(executor, job, record):
            found[job.key].append(record)
    for records in found.values():
        records.sort(key=lambda record: record["started"])
    return found


def _plan_name(jobs: Sequence[Job]) -> str:
    return digest([job.key for job in jobs])[:8]


def from_scratch(jobs: Sequence[Job]) -> Remainder:
    return Remainder(f"{_plan_name(jobs)}@{now()}", [], list(jobs))


def remainder(executor: Executor, jobs: Sequence[Job]) -> Remainder:
    """Continue the latest sweep of this very plan. If there is none, any stored run counts."""
    stored, plan = stored_runs(executor, jobs), f"{_plan_name(jobs)}@"
    sweeps = (record.get("sweep", "") for records in stored.values() for record in records)
    sweep = max((name for name in sweeps if name.startswith(plan)), default=plan)
    began = sweep.removeprefix(plan)
    rest = Remainder(sweep, [], [])
    for job in jobs:
        records = stored[job.key]
        # By its name too: a worker's clock can be behind ours.
        if records and (records[-1].get("sweep") == sweep or records[-1]["started"] >= began):
            rest.done.append((job, records.pop()))
        else:
            rest.to_run.append(job)
    return rest
