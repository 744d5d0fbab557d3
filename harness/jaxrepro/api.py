"""The Python interface: `run`, `bisect` and `load_results`. See docs/api.md."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from jaxrepro.errors import JaxreproError, Trouble, UsageError, needs_unix

if sys.platform == "win32":
    raise needs_unix()

from jaxrepro import paths
from jaxrepro.bisect.bisection import Bisection
from jaxrepro.bisect.bisection import bisect as run_bisection
from jaxrepro.bisect.failures import FailureBisection, Question
from jaxrepro.bisect.lab import DEFAULT_MAX_RUNS, Budget, Lab
from jaxrepro.bisect.numbers import NumberBisection
from jaxrepro.bisect.steps import Threshold
from jaxrepro.corpus.facts import OptionValue
from jaxrepro.corpus.targets import find_target
from jaxrepro.environments.environment import existing_environment
from jaxrepro.releases.spec import VersionRanges, select
from jaxrepro.releases.table import load_table
from jaxrepro.reports.bisect_answer import answer_json
from jaxrepro.runner.job import Installation
from jaxrepro.runner.overrides import checked_overrides
from jaxrepro.runner.record import Record
from jaxrepro.store.files import Store, history_store
from jaxrepro.sweep.executor import open_executor
from jaxrepro.sweep.plan import plan_jobs, select_configs
from jaxrepro.sweep.pool import Done, NotRun
from jaxrepro.sweep.resume import from_scratch

__all__ = ["JaxreproError", "Record", "Trouble", "UsageError", "bisect", "load_results", "run"]

PathLike = str | os.PathLike[str]


def _writable_store(results: PathLike | None) -> Store:
    store = Store(paths.results_dir() if results is None else Path(results).absolute())
    store.check_writable()
    return store


def run(
    target: PathLike,
    *,
    jax: str | None = None,
    python: PathLike | None = None,
    config: str | None = None,
    repeat: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    env: Mapping[str, str] | None = None,
    options: Mapping[str, OptionValue] | None = None,
    packages: Sequence[str] = (),
    args: Sequence[str] = (),
    timeout: float | None = None,
    memory: str | None = None,
    results: PathLike | None = None,
) -> list[Record]:
    """Run a reproducer or a script as `jaxrepro run` does. Gives its records, in release order."""
    if python is not None and (jax is not None or packages):
        raise UsageError("python excludes jax and packages.", "Give one or the other.")
    if repeat < 1 or (jobs is not None and jobs < 1):
        raise UsageError("repeat and jobs must be at least 1.", "Leave them out for the defaults.")
    installations: Sequence[Installation] = (
        select(load_table(), jax or "latest")
        if python is None
        else [existing_environment(os.fspath(python))]
    )
    found = find_target(os.fspath(target))
    chosen = select_configs([found], [config] if config else [], named_by_user=True).chosen
    overrides = checked_overrides(env or {}, options or {}, packages, args, timeout, memory)
    planned = plan_jobs(chosen, installations, overrides, repeat)
    order, done = {id(job): index for index, job in enumerate(planned)}, []
    with (
        open_executor(_writable_store(results), jobs, scheduler) as executor,
        closing(executor.run(planned, from_scratch(planned).sweep)) as events,
    ):
        for event in events:
            if isinstance(event, NotRun):
                raise event.trouble
            if isinstance(event, Done):
                done.append(event)
    return [event.record for event in sorted(done, key=lambda event: order[id(event.job)])]


def bisect(
    target: PathLike,
    *,
    jax: str = "all",
    config: str | None = None,
    metric: str | None = None,
    confidence: float = 0.95,
    max_runs: int = DEFAULT_MAX_RUNS,
    env: Mapping[str, str] | None = None,
    options: Mapping[str, OptionValue] | None = None,
    packages: Sequence[str] = (),
    args: Sequence[str] = (),
    timeout: float | None = None,
    memory: str | None = None,
    results: PathLike | None = None,
) -> dict[str, Any]:
    """Find where a failure, or `metric`, changes. Gives what `jaxrepro bisect --json` prints."""
    found, releases = find_target(os.fspath(target)), select(load_table(), jax)
    if len(releases) < 2 or not found.facts.uses_jax:
        raise UsageError("There is nothing to bisect.", "Give a jax script, and a range as jax.")
    if not 0.5 <= confidence <= 0.9999:
        raise UsageError(f"A confidence of {confidence:g} is out of range.", "Give 0.5 to 0.9999.")
    names = [config or found.facts.configs[0].name]
    ((_, chosen),) = select_configs([found], names, named_by_user=True).chosen
    overrides = checked_overrides(env or {}, options or {}, packages, args, timeout, memory)
    store = _writable_store(results)
    with Lab(found, chosen, overrides, store, Budget(max_runs), alone=bool(metric)) as lab:
        search: Bisection = (
            NumberBisection(lab, releases, metric, confidence, Threshold())
            if metric
            else FailureBisection(lab, releases, Question(confidence))
        )
        answer = run_bisection(lab, search, confidence, lambda release, result: None)
    return answer_json(answer, "jax", lab.budget.used, lab.reused)


def load_results(
    results: PathLike | None = None, *, target: str | None = None, jax: str | None = None
) -> list[Record]:
    """Stored runs, oldest first. By default your own, and the reference results."""
    if results is not None and not os.path.isdir(results):
        raise UsageError(f"There is no store at {results}.", "Check the path.")
    newest = load_table().releases[-1].version
    wanted = VersionRanges.parse(jax.replace("latest", newest)) if jax else None
    store = history_store(None if results is None else Path(results))
    records = (r for r in store.records(target and [target]) if target in (None, r["repro"]))
    found = (r for r in records if wanted is None or (r["jax"] and r["jax"] in wanted))
    return sorted(found, key=lambda record: record["started"])
