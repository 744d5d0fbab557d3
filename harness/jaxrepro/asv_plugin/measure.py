"""Run the jobs behind the benchmarks that asv selected, each once, through the harness."""

import os
from collections.abc import Iterable
from contextlib import closing

from asv.console import log

from jaxrepro.asv_plugin.series import all_series, history, store
from jaxrepro.history.matrix import Row
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.runner.record import describe
from jaxrepro.sweep.plan import TIMING_SAMPLES, plan_jobs
from jaxrepro.sweep.pool import Done, Installing, NotRun, Pool
from jaxrepro.sweep.resume import from_scratch

_ran_without_jax: set[str] = set()


def not_asked_for(names: Iterable[str]) -> set[str]:
    """Slow benchmarks run when they alone are selected; ASV_INCLUDE opts in to any tag."""
    tags = {n: all_series()[n].row.config.opt_in_tags for n in names if n in all_series()}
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


def measure(names: Iterable[str], release: Build, *, quick: bool, keep: bool) -> set[str]:
    """Returns the benchmarks that have no value because their environment could not be built."""
    series = [all_series()[name] for name in names if name in all_series()]
    plan = from_scratch(
        _jobs(list({id(s.row): s.row for s in series}.values()), release, quick=quick)
    )
    not_run = set()
    with closing(Pool(store() if keep else None).run(plan.to_run, plan.sweep)) as events:
        for event in events:
            if isinstance(event, Installing):
                log.info(f"Installing {event.spec.title}")
            elif isinstance(event, NotRun):
                log.error(str(event.trouble))
                not_run.add((event.job.target.name, event.job.config.name))
            elif isinstance(event, Done):
                record = event.record
                history().add(record)
                log.info(f"{record['repro']} {record['config']}: {describe(record)}")
                if event.job.installation is None:
                    _ran_without_jax.add(event.job.key)
    return {s.name for s in series if (s.row.repro, s.row.config_name) in not_run}
