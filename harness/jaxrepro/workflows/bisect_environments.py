"""A bisection between two environments: see the symptom on both, then search their packages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from jaxrepro.bisect.answer import Answer
from jaxrepro.bisect.below import look_below
from jaxrepro.bisect.environments import search_packages
from jaxrepro.errors import JaxreproError
from jaxrepro.releases.checkout import Checkout
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.oracles.number import SideOfStep, ThisNumber
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.steps import Steps
from jaxrepro.search.tester import BuildTester
from jaxrepro.triage.failure import DEFAULT_REPEAT

Followed = tuple[BuildTester, list[Record]]  # with the runs of the two ends


def _runs_of(*searches: Search[Any]) -> list[Record]:
    results = [each for search in searches for found in search.results for each in found]
    if trouble := next((each for each in results if isinstance(each, JaxreproError)), None):
        raise trouble
    return [each for each in results if isinstance(each, dict)]


def follow_failure(
    answer: Answer, driver: Driver, good: Job, bad: Job, picked: str | None
) -> Followed | None:
    assert good.installation and bad.installation
    tester = BuildTester(driver, bad, ThisFailure(picked=picked))
    first = tester.search_of(bad.installation, 1)
    if first.strategy.result()[0] is Reading.GOOD:
        first = tester.search_of(bad.installation, DEFAULT_REPEAT)
    readings, runs = first.strategy.readings[0], _runs_of(first)
    if Reading.BAD not in readings:
        answer.status = "untestable" if Reading.OTHER in readings else "never_fails"
        answer.notes += [f"On the bad side it ends in {describe(runs[-1])}."] * (
            Reading.OTHER in readings
        )
        return None
    answer.example = runs[readings.index(Reading.BAD)]
    answer.signature = str(failure := failure_in(answer.example))
    rate = readings.count(Reading.BAD), readings.count(Reading.GOOD)
    tester = replace(tester, oracle=ThisFailure(failure, picked), rate=rate)
    other = tester.search_of(good.installation, 2 if not rate[1] else tester.passes_needed)
    runs += _runs_of(other)
    if (side := other.strategy.result()[0]) is not Reading.GOOD:
        answer.status = "always_fails" if side is Reading.BAD else "untestable"
        answer.notes += [
            f"On the good side it ends in {runs[-1]['signature'] or describe(runs[-1])}."
        ] * (side is not Reading.BAD)
        return None
    return tester, runs


def follow_number(
    answer: Answer, driver: Driver, good: Job, bad: Job, steps: Callable[[], Steps]
) -> Followed | None:
    assert answer.metric
    driver.run(search := Search([good, bad], ThisNumber(answer.metric), lambda _: steps()))
    runs = _runs_of(search)
    for step in search.strategy.result():
        return BuildTester(driver, bad, SideOfStep(search.oracle, *step.levels)), runs
    answer.status = "no_change" if search.strategy.overall_ratio() else "untestable"
    return None


def name_culprits(
    answer: Answer, good: Job, followed: Followed, clone: Checkout | None, *, blames: bool
) -> None:
    tester, runs = followed
    search_packages(answer, tester, good, runs)
    for change in answer.changes if blames else ():
        answer.notes += look_below(tester, change, clone)
