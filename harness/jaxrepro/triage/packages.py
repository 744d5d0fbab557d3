"""The steps of a triage that say which package is the cause, or the cure."""

from typing import Any

from jaxrepro.bisect.answer import Answer
from jaxrepro.bisect.below import look_below, name_packages, tester_at
from jaxrepro.bisect.environments import search_packages
from jaxrepro.culprits.newer import newer_library
from jaxrepro.search.driver import Driver
from jaxrepro.search.search import Search
from jaxrepro.search.tester import BuildTester
from jaxrepro.triage import upgrade
from jaxrepro.triage.case import Case
from jaxrepro.upgrade.findings import Findings
from jaxrepro.upgrade.sides import Sides


def look_at_edges(case: Case, driver: Driver, search: Search[Any], sides: Sides | None) -> None:
    assert case.releases
    changes = case.releases.changes
    case.notes += name_packages(driver, search, changes)
    if sides and case.upgrade:
        upgrade.replay_the_change(sides, case)
        changes = upgrade.changes_between(case.upgrade, changes)
    for change in changes:
        case.notes += look_below(tester_at(driver, search, change), change)


def between_environments(case: Case, sides: Sides, found: Findings) -> None:
    tester = upgrade.tester_for(sides, case)
    answer = case.releases = Answer("unfinished", [], between=(found.good, found.bad))
    search_packages(answer, tester, sides.good, [*found.good_runs, *found.bad_runs])
    case.notes += answer.notes
    upgrade.replay_the_change(sides, case)
    for change in answer.changes:
        case.notes += look_below(tester, change)


def try_newer_libraries(case: Case, tester: BuildTester) -> None:
    assert case.releases
    if not any(c.direction == "fixed" and not c.is_jax for c in case.releases.culprits):
        found = newer_library(tester, case.runs)
        case.releases.packages += found.changes
        case.notes += found.notes
