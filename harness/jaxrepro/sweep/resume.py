"""Work out which jobs of a sweep are already in the store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from jaxrepro.endings import Kind
from jaxrepro.hashing import digest
from jaxrepro.machine import this_machine
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, had_less_than, own_seconds, timed_out
from jaxrepro.runner.recording import now
from jaxrepro.store.files import Store
from jaxrepro.units import MIB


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


def stored_runs(
    store: Store, jobs: Sequence[Job], *, any_machine: bool = False
) -> dict[str, list[Record]]:
    """This machine's runs of these jobs, or a cluster's, by job key, oldest first."""
    machine = None if any_machine else this_machine()["id"]
    by_key = {job.key: job for job in jobs}
    found = defaultdict(list)
    for record in store.records({job.target.name for job in jobs}, machine):
        if (job := by_key.get(record["key"])) and stands_for(record, job):
            found[job.key].append(record)
    for records in found.values():
        records.sort(key=lambda record: record["started"])
    return found


def _plan_name(jobs: Sequence[Job]) -> str:
    return digest([job.key for job in jobs])[:8]


def from_scratch(jobs: Sequence[Job]) -> Remainder:
    return Remainder(f"{_plan_name(jobs)}@{now()}", [], list(jobs))


def remainder(store: Store, jobs: Sequence[Job], *, any_machine: bool = False) -> Remainder:
    """Continue the latest sweep of this very plan. If there is none, any stored run counts."""
    stored, plan = stored_runs(store, jobs, any_machine=any_machine), f"{_plan_name(jobs)}@"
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
