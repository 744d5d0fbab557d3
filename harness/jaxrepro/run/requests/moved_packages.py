"""Say which of the user's versions a release could not keep."""

from packaging.requirements import Requirement
from packaging.version import Version

from jaxrepro.envs.releases.table import Build
from jaxrepro.envs.spec import EnvSpec, moves_with_jax
from jaxrepro.programs.requirements import name_of
from jaxrepro.run.executors.executor import Done, Ended, Event, Notice
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.run.requests.request import Listener

MAX_NAMED = 6


def what_had_to_move(job: Job, record: Record) -> str | None:
    """Name the user's packages that needed another version on this release."""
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


def change_of_build(job: Job) -> str | None:
    """Say why the job got another CUDA build than the one that was asked for."""
    choice = job.environment.choice if isinstance(job.environment, EnvSpec) else None
    if choice and choice.requirements and choice.why_not:
        return f"jax {job.environment.jax} gets its {job.accelerator} build: {choice.why_not}."
    return None


def reporting_moved_packages(listen: Listener) -> Listener:
    """Make a listener that says, once for each environment, which packages had to move."""
    told: set[str] = set()
    held: dict[str, Job] = {}

    def listening(event: Event) -> None:
        listen(event)
        build = event.job.installation if isinstance(event, Ended) else None
        if isinstance(event, Ended) and isinstance(build, Build) and not build.exact_python:
            if event.job.carried.held:
                held[event.job.target.name] = event.job
            job = held.get(event.job.target.name, event.job)
            moved = what_had_to_move(job, event.record) if isinstance(event, Done) else None
            for text in filter(None, (moved, change_of_build(event.job))):
                if text not in told:
                    told.add(text)
                    listen(Notice(text))

    return listening
