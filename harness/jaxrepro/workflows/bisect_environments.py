"""A bisection between two environments: see the symptom on both, then search their packages."""

from dataclasses import replace

from jaxrepro.bisect.answer import Answer
from jaxrepro.bisect.below import look_below
from jaxrepro.bisect.environments import search_packages
from jaxrepro.errors import UsageError
from jaxrepro.releases.checkout import Checkout
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe
from jaxrepro.search.driver import Driver, OutOfBudget
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.oracles.number import SideOfStep, ThisNumber
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.tester import BuildTester
from jaxrepro.triage.failure import DEFAULT_REPEAT
from jaxrepro.upgrade import symptom
from jaxrepro.upgrade.findings import Findings
from jaxrepro.upgrade.searches import output_question
from jaxrepro.upgrade.sides import Sides
from jaxrepro.workflows.bisect_request import BisectRequest, stopped_early
from jaxrepro.workflows.ends import Ends
from jaxrepro.workflows.request import Listener

Followed = tuple[BuildTester, list[Record]]  # with the runs of the two ends


def _follow_failure(
    answer: Answer, driver: Driver, good: Job, bad: Job, picked: str | None
) -> Followed | None:
    assert good.installation and bad.installation
    tester = BuildTester(driver, bad, ThisFailure(picked=picked))
    first = tester.search_of(bad.installation, 1)
    if first.strategy.result()[0] is Reading.GOOD:
        first = tester.search_of(bad.installation, DEFAULT_REPEAT)
    readings, runs = first.strategy.readings[0], first.records_or_raise()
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
    runs += other.records_or_raise()
    if (side := other.strategy.result()[0]) is not Reading.GOOD:
        answer.status = "always_fails" if side is Reading.BAD else "untestable"
        answer.notes += [
            f"On the good side it ends in {runs[-1]['signature'] or describe(runs[-1])}."
        ] * (side is not Reading.BAD)
        return None
    return tester, runs


def _follow_number(
    answer: Answer, driver: Driver, good: Job, bad: Job, request: BisectRequest
) -> Followed | None:
    assert answer.metric
    driver.run(search := Search([good, bad], ThisNumber(answer.metric), request.steps_among(2)))
    runs = search.records_or_raise()
    for step in search.strategy.result():
        return BuildTester(driver, bad, SideOfStep(search.oracle, *step.levels)), runs
    answer.status = "no_change" if search.strategy.overall_ratio() else "untestable"
    return None


def _between_environments(
    request: BisectRequest, driver: Driver, ends: Ends, answer: Answer
) -> None:
    bad = Job(request.target, ends.bad, request.chosen_config, ends.overrides, bool(request.metric))
    good, followed = replace(bad, installation=ends.good), None
    if request.outputs:
        found = Findings(*ends.labels, request.tolerance_or_default, are_releases=False)
        sides = symptom.compare_outputs(
            Sides.of(driver, bad, ends.good, ends.bad, found.tolerance), found
        )
        if found.output or found.computation:
            job, oracle = output_question(sides, found)
            answer.output = oracle.difference.where
            followed = BuildTester(driver, job, oracle), [*found.good_runs, *found.bad_runs]
        else:
            answer.status, answer.notes = "no_change", [*found.notes, found.what_was_compared]
    elif request.metric:
        followed = _follow_number(answer, driver, good, bad, request)
    else:
        followed = _follow_failure(answer, driver, good, bad, request.signature)
    if followed:
        tester, runs = replace(followed[0], confidence=request.confidence), followed[1]
        clone = Checkout.open(request.checkout) if request.checkout else None
        search_packages(answer, tester, good, runs)
        for change in answer.changes if request.blame else ():
            answer.notes += look_below(tester, change, clone)


def bisect_environments(request: BisectRequest, listen: Listener) -> Answer:
    if request.jaxlib or request.source or request.scheduler is not None:
        raise UsageError(
            "Between two environments, --jaxlib, --builds and --scheduler cannot be used.",
            "Leave them out, or give --good and --bad two releases.",
        )
    ends = request.open_ends(listen)
    answer = Answer("unfinished", [], metric=request.metric, between=ends.labels)
    with request.searching(listen) as driver:
        try:
            _between_environments(request, driver, ends, answer)
        except OutOfBudget as why:
            answer.notes.insert(0, stopped_early(why))
    answer.runs, answer.reused = driver.runs, driver.reused
    return answer
