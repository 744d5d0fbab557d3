"""Run the jobs behind the benchmarks that asv selected, each once, through the harness."""

import os
from collections.abc import Iterable

from asv.console import log

from jaxrepro.envs.releases.table import Build
from jaxrepro.run.executors.executor import Done, Event, Notice, NotRun
from jaxrepro.run.executors.pool import Pool
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.record import describe
from jaxrepro.run.sweep.plan import TIMING_SAMPLES, plan_jobs
from jaxrepro.run.sweep.resume import from_scratch
from jaxrepro.run.sweep.sweep import run_plan
from jaxrepro.track.asv_plugin.series import all_tracked, history, store
from jaxrepro.track.history.matrix import Row

_ran_without_jax: set[str] = set()


def not_asked_for(names: Iterable[str]) -> set[str]:
    """Slow benchmarks run when they alone are selected; ASV_INCLUDE opts in to any tag."""
    tags = {n: all_tracked()[n].row.config.opt_in_tags for n in names if n in all_tracked()}
    included = set(os.environ.get("ASV_INCLUDE", "").split(","))
    if all(tags.values()):
        included.add("slow")
    return {name for name, needed in tags.items() if not needed <= included}


def _jobs(rows: list[Row], release: Build, *, quick: bool) -> list[Job]:
    jobs = []
    for timing in (False, True):
        chosen = [(r.target, r.config) for r in rows if r.target and r.is_timing == timing]
        jobs += plan_jobs(
            chosen, [release], Overrides(), TIMING_SAMPLES if timing and not quick else 1
        )
    return [job for job in jobs if job.key not in _ran_without_jax]


def _log(event: Event) -> None:
    if isinstance(event, Notice):
        log.info(event.text)
    elif isinstance(event, NotRun):
        log.error(str(event.trouble))
    elif isinstance(event, Done):
        log.info(f"{event.record['repro']} {event.record['config']}: {describe(event.record)}")


def measure(names: Iterable[str], release: Build, *, quick: bool, keep: bool) -> set[str]:
    """Run the benchmarks, and give those whose environment could not be built."""
    series = [all_tracked()[name] for name in names if name in all_tracked()]
    plan = from_scratch(
        _jobs(list({id(s.row): s.row for s in series}.values()), release, quick=quick)
    )
    answer = run_plan(Pool(store() if keep else None), plan, _log)
    for run in answer.runs:
        history().add(run.record)
    _ran_without_jax.update(run.job.key for run in answer.runs if run.job.installation is None)
    if answer.interrupted:
        raise KeyboardInterrupt
    not_run = {(event.job.target.name, event.job.config.name) for event in answer.not_run}
    return {s.name for s in series if (s.row.repro, s.row.config_name) in not_run}
