"""Run a script over releases until its claims can be written down."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jaxrepro.envs.releases.table import Build, load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.job import Job
from jaxrepro.run.record import Record
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import WholeRun
from jaxrepro.search.oracles.number import value_in
from jaxrepro.search.search import Search
from jaxrepro.search.stats.stopping import MIN_PAIRS
from jaxrepro.search.strategies.quota import Repeat
from jaxrepro.system.errors import UsageError
from jaxrepro.track.claims import ranges


def measure(
    driver: Driver, job: Job, releases: Sequence[Build], metric: str | None
) -> tuple[dict[str, list[dict[str, Any]]], bool]:
    """The entries of `expect` and `costs`, and whether it passed anywhere."""
    names, table = [r.version for r in releases], [r.version for r in load_table().releases]

    def endings(runs: list[list[Record]]) -> ranges.Endings:
        counts = (Counter((run["outcome"], run["kind"]) for run in each) for each in runs)
        return dict(zip(names, counts, strict=True))  # type: ignore[arg-type]

    def totals(runs: list[list[Record]]) -> list[int]:
        least = MIN_PAIRS if metric else 1
        if min(map(len, runs)) < least:
            return [least] * len(runs)
        return list(ranges.runs_wanted(endings(runs)).values())

    axis = list(map(replace(job, alone=bool(metric)).on, releases))
    driver.run(search := Search(axis, WholeRun(), Repeat(totals)))
    runs, values = search.strategy.readings, {}
    has_passed = any(run["outcome"] is Outcome.PASS for each in runs for run in each)
    for name, each in zip(names, runs, strict=True):
        if metric and (found := [v for run in each if (v := value_in(run, metric) or 0) > 0]):
            values[name] = statistics.median(found)
    if metric and has_passed and not values:
        raise UsageError(
            f"No run gave a {metric} above zero.",
            f"Have the script print `METRIC {metric}=NUMBER`, or correct --metric.",
        )
    cost = ranges.cost(values, metric, table) if metric else None
    expect = ranges.expectations(endings(runs), table)
    return {"expect": expect, "costs": [cost] if cost else []}, has_passed
