"""Find a hang, crash, failed check or error, and look for its releases and cures."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from packaging.version import Version

from jaxrepro.bisect.failures import edge_search, failure_answer
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.workarounds import Workaround, workarounds_for
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.edges import Hints
from jaxrepro.search.strategies.quota import Confirm
from jaxrepro.search.tester import BuildTester
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE
from jaxrepro.triage.case import Case
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.upgrade.searches import ReleaseSearch

DEFAULT_REPEAT, SECONDS_FOR_REPEATS = 10, 60


def find_failure(case: Case, job: Job, repeat: int | None, driver: Driver) -> None:
    """Alone, so that nothing of ours can be the cause."""

    def passes_needed() -> int:
        runs = search.records(0)
        is_enough = repeat is None and sum(run["wall_s"] for run in runs) > SECONDS_FOR_REPEATS
        return len(runs) if is_enough else repeat or DEFAULT_REPEAT

    axis = [replace(job, look_closely=True)]
    search = Search(axis, ThisFailure(), Confirm(passes_needed), serial=True)
    try:
        driver.run(search)
    finally:
        case.runs = search.records(0)
        if failure := next((run for run in case.runs if run["signature"]), None):
            case.failure, case.failures, case.scene = failure, 1, Scene.of(failure)
            case.diagnosis, case.module = diagnose(case.scene), failure.get("compiling")
            case.notes += failure["notes"]
    if search.troubles:
        raise search.troubles[0]
    if repeat is None and case.passes == len(case.runs) < DEFAULT_REPEAT:
        case.notes.append("Its runs are long, so few were made; --repeat makes more.")


def failure_tester(driver: Driver, job: Job, case: Case) -> BuildTester:
    assert case.failure
    oracle = ThisFailure(failure_in(case.failure))
    failures = [oracle.read(0, run) for run in case.runs].count(Reading.BAD)
    return BuildTester(driver, job, oracle, (failures, case.passes))


def workarounds_for_failure(case: Case) -> list[Workaround]:
    assert case.failure
    known_cures = [cure for match in case.known for cure in match.cures]
    return workarounds_for(
        case.failure, (case.failure["outcome"], case.failure["kind"]), known_cures
    )


def _known_edges(case: Case, builds: Sequence[Build]) -> Hints:
    """The builds on both sides of each edge of the bug that it is most like."""
    configs = [config for match in case.known[:1] for config in match.target.facts.configs[:1]]
    is_bad = [any(config.expectations(build.version) for config in configs) for build in builds]
    edges = (pair for pair in pairwise(range(len(builds))) if is_bad[pair[0]] != is_bad[pair[1]])
    return tuple((index, is_bad[index]) for pair in edges for index in pair)


def _stated_removal(case: Case, builds: Sequence[Build]) -> Hints:
    """For a while, jax's error says which release removed a name."""
    said = re.search(
        r"removed in JAX v(\d[\d.]*\d)", case.failure["message"] if case.failure else ""
    )
    named = (i for i, build in enumerate(builds) if said and i and build.version == said[1])
    return tuple(hint for index in named for hint in ((index - 1, False), (index, True)))


def over_failures(case: Case, job: Job, builds: Sequence[Build], driver: Driver) -> ReleaseSearch:
    assert case.failure and case.failure["jax"]
    own = Version(case.failure["jax"])
    suspect = max((i for i, b in enumerate(builds) if Version(b.version) <= own), default=0)
    oracle = ThisFailure(failure_in(case.failure))
    hints = _known_edges(case, builds) or _stated_removal(case, builds)
    search = edge_search(driver, job, builds, oracle, DEFAULT_CONFIDENCE, suspect, hints=hints)
    search.seen_elsewhere.append(case.failure)  # it may be from the user's own environment
    return search, partial(failure_answer, search, builds)
