"""Run a script over releases until its claims can be written down."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jaxrepro.claims import ranges
from jaxrepro.claims.checks import CAREFUL_SAMPLES, value_of
from jaxrepro.claims.verify import RunJobs
from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target
from jaxrepro.releases.table import Build, load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.store.files import Store
from jaxrepro.sweep.pool import NotRun
from jaxrepro.sweep.resume import stored_runs


@dataclass
class Measured:
    runs: dict[str, list[Record]]  # by release, oldest first

    @property
    def endings(self) -> ranges.Endings:
        return {
            name: Counter((run["outcome"], run["kind"]) for run in runs)
            for name, runs in self.runs.items()
        }

    def has(self, outcome: str) -> bool:
        return any(run["outcome"] == outcome for runs in self.runs.values() for run in runs)

    def values(self, metric: str) -> dict[str, float]:
        found = {}
        for name, runs in self.runs.items():
            passes = (run for run in runs if run["outcome"] == "pass")
            if samples := list(filter(None, (value_of(run, metric) for run in passes))):
                found[name] = statistics.median(samples)
        return found

    def claims(self, metric: str | None) -> dict[str, list[dict[str, Any]]]:
        table = [release.version for release in load_table().releases]
        cost = ranges.cost(self.values(metric), metric, table) if metric else None
        return {"expect": ranges.expectations(self.endings, table), "costs": [cost] if cost else []}


def measure(
    target: Target,
    config: Config,
    releases: Sequence[Build],
    store: Store,
    run: RunJobs,
    *,
    timed: bool,
) -> Measured:
    """This machine's stored runs count, so a second attempt goes on where the first stopped."""
    jobs = {r.version: Job(target, r, config, alone=timed) for r in releases}
    stored = stored_runs(store, list(jobs.values()))
    measured = Measured({name: stored[job.key] for name, job in jobs.items()})
    while True:
        wanted = ranges.runs_wanted(measured.endings)
        least = CAREFUL_SAMPLES if timed else 1
        missing = [
            job
            for name, job in jobs.items()
            for _ in range(len(measured.runs[name]), max(least, wanted[name]))
        ]
        if not missing:
            return measured
        for event in run(missing):
            if isinstance(event, NotRun):
                raise event.trouble
            assert isinstance(event.job.installation, Build)
            measured.runs[event.job.installation.version].append(event.record)
