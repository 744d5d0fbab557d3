"""Run the tests that changed again, and set apart those that are merely flaky."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from jaxrepro.diagnose.suites.asking import Answers, Ask, Steps
from jaxrepro.diagnose.suites.groups import Group, grouped
from jaxrepro.diagnose.suites.results import are_alike, fails, name_lacking, passes, result_in
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import WHOLE_RUN
from jaxrepro.system.errors import JaxreproError

# With the first run, a test that fails at random then looks like a change at most once in 256.
REPEATS = 3
RUNS_IN_COMPANY = 3  # the first included


class Flaky(NamedTuple):
    test: str
    failures: int
    runs: int  # on both sides together


def _repeats_for(group: Group) -> int:
    """A name is not missing by chance, and each run of a hang may take the whole timeout."""
    return 1 if name_lacking(group.error) or group.error["outcome"] == Outcome.HANG else REPEATS


def _changes(answers: Answers, group: Group, test: str, *, in_company: bool) -> bool:
    good, bad = (answers.results(j, test, in_company=in_company) for j in (group.good, group.bad))
    return all(map(passes, good)) and all(map(fails, bad))


def _is_as_at_first(answers: Answers, group: Group, test: str) -> bool:
    again = answers.results(group.bad, test, in_company=False)
    is_the_same = all(are_alike(each, group.error) for each in again)
    return is_the_same and _changes(answers, group, test, in_company=False)


def _wavers(answers: Answers, group: Group, test: str) -> bool:
    sides = (answers.results(job, test, in_company=False) for job in (group.good, group.bad))
    return any(len(set(map(fails, results))) > 1 for results in sides)


def _flaky(answers: Answers, group: Group, test: str) -> Flaky:
    runs = {
        id(r): r for j in (group.good, group.bad) for t in (None, test) for r in answers.runs(j, t)
    }
    results = [result_in(run, test) for run in runs.values() if not isinstance(run, JaxreproError)]
    return Flaky(test, sum(map(fails, results)), len(results))


def steady(answers: Answers, group: Group) -> Steps[tuple[list[Group], list[Flaky]]]:
    """Give the groups of the tests that really change, and the flaky tests."""

    def again(tests: Sequence[str], times: int) -> list[Ask]:
        return [Ask(job, tests, times) for job in (group.good, group.bad)]

    yield again(group.sample, _repeats_for(group) + (WHOLE_RUN in group.tests))
    if all(_is_as_at_first(answers, group, test) for test in group.sample):
        return [group], []
    yield again(group.tests, REPEATS)
    sure = {test for test in group.tests if _changes(answers, group, test, in_company=False)}
    # One that never wavers apart from the others, and yet differs, may depend on them.
    doubted = {t for t in group.tests if t not in sure and not _wavers(answers, group, t)}
    if doubted:
        yield [Ask(job, None, RUNS_IN_COMPANY) for job in (group.good, group.bad)]
    dependent = {test for test in doubted if _changes(answers, group, test, in_company=True)}
    found = grouped(answers, sure, group)
    found += grouped(answers, dependent, replace(group, in_company=True))
    return found, [_flaky(answers, group, t) for t in group.tests if t not in sure | dependent]
