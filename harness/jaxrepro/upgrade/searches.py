"""The search for the releases that have a silent symptom."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from jaxrepro.bisect.answer import Answer, Status
from jaxrepro.bisect.failures import edge_search, failure_answer
from jaxrepro.bisect.numbers import number_answer
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.builds import over_builds
from jaxrepro.search.oracles.cost import ThisCost
from jaxrepro.search.oracles.output import ThisOutput
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.steps import Steps, Threshold
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE
from jaxrepro.upgrade.findings import Findings
from jaxrepro.upgrade.sides import Sides

ReleaseSearch = tuple[Search[Any], Callable[[Status | None], Answer]]


def output_question(sides: Sides, found: Findings) -> tuple[Job, ThisOutput]:
    """What the program itself shows is followed if anything, and else the one line's result."""
    if found.output:
        return sides.bad, ThisOutput(found.output, sides.tolerance)
    assert found.computation
    job = sides.bad.observed_by("computations", JAXREPRO_FOCUS=repr(tuple(found.computation.visit)))
    return job, ThisOutput(found.computation, sides.tolerance)


def over_outputs(
    sides: Sides,
    found: Findings,
    builds: Sequence[Build],
    confidence: float = DEFAULT_CONFIDENCE,
    try_all: bool = False,
) -> ReleaseSearch:
    job, oracle = output_question(sides, found)
    for side, runs in ((sides.good, found.good_runs), (sides.bad, found.bad_runs)):
        sides.driver.take_as_run(side, runs)
    suspect = next(i for i, build in enumerate(builds) if build == sides.bad.installation)
    search = edge_search(sides.driver, job, builds, oracle, confidence, suspect, try_all)
    return search, lambda status: replace(
        failure_answer(search, builds, status), output=oracle.difference.where
    )


def over_costs(sides: Sides, found: Findings, builds: Sequence[Build]) -> ReleaseSearch:
    """Both sides are measured already, so only the far end is looked at before halving."""
    assert found.growth and found.growth_job
    part, (good, bad) = found.growth.part, found.growth.levels
    ends = [
        i
        for i, build in enumerate(builds)
        if build in (sides.good.installation, sides.bad.installation)
    ]
    scan, middle = len({0, *ends, len(builds) - 1}), Threshold(value=(good * bad) ** 0.5)
    steps = Steps(DEFAULT_CONFIDENCE, middle, scan, paired=(ends[0], ends[-1]))
    search = Search(over_builds(found.growth_job, builds), ThisCost(part), steps, gives_way=True)
    return search, lambda status: number_answer(search, builds, part.metric, status)
