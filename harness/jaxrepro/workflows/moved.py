"""Say which of the user's versions a release could not keep."""

from packaging.requirements import Requirement
from packaging.version import Version

from jaxrepro.environments.spec import moves_with_jax
from jaxrepro.releases.table import Build
from jaxrepro.requirements import name_of
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.sweep.executor import Done, Ended, Event, Notice
from jaxrepro.workflows.request import Listener

MAX_NAMED = 6


def what_had_to_move(job: Job, record: Record) -> str | None:
    """Of the user's versions, in this run."""
    held, python = job.overrides.carried.held, (record["python"] or "").rpartition(".")[0]
    found = record["packages"] | ({"python": python} if python else {})
    moved = [
        f"{name} {version} to {found[name]}"
        for name, version in sorted(held.items())
        if not moves_with_jax(name) and Version(found.get(name, version)) != Version(version)
    ]
    moved += [
        f"{rule} to {version}"
        for rule in map(Requirement, job.carried.requirements)
        if (version := found.get(name_of(rule))) and name_of(rule) not in held
        if not rule.specifier.contains(version, prereleases=True)
    ]
    direct = {*map(name_of, job.carried.requirements), "python", "numpy"}
    moved.sort(key=lambda text: text.split()[0] not in direct)
    if moved[MAX_NAMED + 1 :]:
        moved[MAX_NAMED:] = [f"and {len(moved) - MAX_NAMED} more"]
    return f"On jax {record['jax']}, these had to move: {', '.join(moved)}." if moved else None


def reporting_moved_packages(listen: Listener) -> Listener:
    """Once for each environment, also if it has given up the user's versions for its day's."""
    told: set[str] = set()
    held: dict[str, Job] = {}

    def listening(event: Event) -> None:
        listen(event)
        build = event.job.installation if isinstance(event, Ended) else None
        if isinstance(event, Ended) and isinstance(build, Build) and not build.exact_python:
            if event.job.carried.held:
                held[event.job.target.name] = event.job
            job = held.get(event.job.target.name, event.job)
            text = isinstance(event, Done) and what_had_to_move(job, event.record)
            if text and text not in told:
                told.add(text)
                listen(Notice(text))

    return listening
