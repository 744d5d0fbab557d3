"""Run a script over releases until its claims can be written down."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jaxrepro.claims import ranges
from jaxrepro.claims.checks import CAREFUL_SAMPLES
from jaxrepro.endings import Outcome
from jaxrepro.errors import UsageError
from jaxrepro.releases.table import Build, load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import WholeRun
from jaxrepro.search.oracles.number import value_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.quota import Repeat


def measure(
    driver: Driver, job: Job, releases: Sequence[Build], metric: str | None
) -> tuple[dict[str, list[dict[str, Any]]], bool]:
    """The entries of `expect` and `costs`, and whether it passed anywhere."""
    names, table = [r.version for r in releases], [r.version for r in load_table().releases]

    def endings(runs: list[list[Record]]) -> ranges.Endings:
        counts = (Counter((run["outcome"], run["kind"]) for run in each) for each in runs)
        return dict(zip(names, counts, strict=True))  # type: ignore[arg-type]

    def totals(runs: list[list[Record]]) -> list[int]:
        least = CAREFUL_SAMPLES if metric else 1
        if min(map(len, runs)) < least:
            return [least] * len(runs)
        return list(ranges.runs_wanted(endings(runs)).values())

    axis = over_builds(replace(job, alone=bool(metric)), releases)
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
