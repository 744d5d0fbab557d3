"""Find a hang, crash, failed check or error, and look for its releases and cures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from packaging.version import Version

from jaxrepro.bisect.failures import edge_search, failure_answer
from jaxrepro.environments.environment import Environment
from jaxrepro.releases.table import Build
from jaxrepro.runner.job import Job
from jaxrepro.search.axes.workarounds import Workaround, workarounds_for
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.edges import Hints
from jaxrepro.search.strategies.quota import Confirm
from jaxrepro.stats.passes import DEFAULT_CONFIDENCE
from jaxrepro.triage.case import Case
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.triage.script_dependencies import script_dependencies
from jaxrepro.upgrade.searches import ReleaseSearch

DEFAULT_REPEAT, SECONDS_FOR_REPEATS = 10, 60


def find_failure(case: Case, job: Job, repeat: int | None, driver: Driver) -> None:
    """Alone, so that nothing of ours can be the cause."""

    def passes_needed() -> int:
        runs = search.records(0)
        is_enough = repeat is None and sum(run["wall_s"] for run in runs) > SECONDS_FOR_REPEATS
        return len(runs) if is_enough else repeat or DEFAULT_REPEAT

    axis = [replace(job, look_closely=True)]
    search = Search(axis, ThisFailure(), lambda _: Confirm(1, passes_needed), serial=True)
    try:
        driver.run(search)
    finally:
        case.runs = search.records(0)
        if failure := next((run for run in case.runs if run["signature"]), None):
            case.failure, case.failures, case.scene = failure, 1, Scene.of(failure)
            case.diagnosis, case.module = diagnose(case.scene), failure.get("compiling")
            case.notes += failure["notes"]
    if trouble := next((r for r in search.results[0] if isinstance(r, Exception)), None):
        raise trouble
    if repeat is None and case.passes == len(case.runs) < DEFAULT_REPEAT:
        case.notes.append("Its runs are long, so few were made; --repeat makes more.")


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


def over_failures(case: Case, job: Job, builds: Sequence[Build], driver: Driver) -> ReleaseSearch:
    assert case.failure and case.failure["jax"]
    if isinstance(job.installation, Environment) and (
        needed := script_dependencies(job.target, job.installation)
    ):
        job = job.with_overrides(packages=needed)
        case.notes.append(f"Other releases ran with the {', '.join(needed)} of their day.")
    own = Version(case.failure["jax"])
    suspect = max((i for i, b in enumerate(builds) if Version(b.version) <= own), default=0)
    oracle = ThisFailure(failure_in(case.failure))
    search = edge_search(
        driver, job, builds, oracle, DEFAULT_CONFIDENCE, suspect, hints=_known_edges(case, builds)
    )
    return search, partial(failure_answer, search, builds)
