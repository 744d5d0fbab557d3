"""Run a program once under the guard."""

from dataclasses import dataclass, replace

from jaxrepro.errors import Trouble
from jaxrepro.guard.findings import Finding
from jaxrepro.runner.hook import ProcessLog, imported_jax
from jaxrepro.runner.job import Job
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import Record
from jaxrepro.search.driver import Driver
from jaxrepro.workflows.moved import what_had_to_move
from jaxrepro.workflows.one_target import OneTargetRequest
from jaxrepro.workflows.request import Listener, saying_to
from jaxrepro.workflows.starting_point import starting_point


@dataclass(frozen=True, kw_only=True)
class GuardRequest(OneTargetRequest):
    version: str | None = None
    python: str | None = None
    strict: bool = False


@dataclass(frozen=True)
class Hazards:
    sources: dict[Finding, str]  # each with the text of its line
    record: Record
    imported_jax: bool


def guard(request: GuardRequest, listen: Listener) -> Hazards:
    say, logs = saying_to(listen), list[ProcessLog]()
    installation, overrides = starting_point(
        request.target, request.version, request.python, request.overrides, say
    )
    env = overrides.env | {"JAXREPRO_GUARD": "strict" if request.strict else "on"}
    job = Job(request.target, installation, request.chosen_config, replace(overrides, env=env))
    with request.executor(None) as executor:
        record = Driver(executor, listen).explain(job, Probe(on_logs=logs.extend))
    if moved := what_had_to_move(job, record):
        say(moved)
    if request.results:
        request.writable_store(listen).append(record)
    if problem := next(filter(None, (log.facts.get("cannot_guard") for log in logs)), None):
        raise Trouble(
            f"Nothing was checked: {problem}.", "Try a release from 0.4.18 on with --jax."
        )
    told = (value for log in logs for key, value in log.facts.items() if key.startswith("finding"))
    sources = {Finding(file, line, rule): source for file, line, rule, source in told}
    return Hazards(sources, record, imported_jax(logs))
