"""Run a program once under the guard."""

from dataclasses import dataclass

from jaxrepro.diagnose.one_target import OneTargetRequest
from jaxrepro.guard.findings import Finding
from jaxrepro.run.hook import ProcessLog, imported_jax
from jaxrepro.run.probe import Probe
from jaxrepro.run.record import Record
from jaxrepro.run.requests.consent import before_a_run
from jaxrepro.run.requests.moved_packages import what_had_to_move
from jaxrepro.run.requests.request import Listener, saying_to
from jaxrepro.search.driver import Driver
from jaxrepro.system.errors import Trouble


@dataclass(frozen=True, kw_only=True)
class GuardRequest(OneTargetRequest):
    strict: bool = False


@dataclass(frozen=True)
class Hazards:
    sources: dict[Finding, str]  # each with the text of its line
    record: Record
    imported_jax: bool


def guard(request: GuardRequest, listen: Listener) -> Hazards:
    before_a_run([request.target], request.overrides, listen)
    say, logs = saying_to(listen), list[ProcessLog]()
    job = request.bad_job(listen).observed_by(JAXREPRO_GUARD="strict" if request.strict else "on")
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
