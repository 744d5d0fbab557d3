"""Find the tests of one suite that change between two environments, and where each group does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain

from jaxrepro.diagnose.suites.asking import Answers, Ask, Steps, side_by_side
from jaxrepro.diagnose.suites.edges import edges_of
from jaxrepro.diagnose.suites.groups import Group, grouped, no_tests
from jaxrepro.diagnose.suites.results import fails, passes, result_in
from jaxrepro.diagnose.suites.steady import Flaky, steady
from jaxrepro.run.job import Job
from jaxrepro.run.record import WHOLE_RUN, Record
from jaxrepro.system.errors import JaxreproError


@dataclass
class Changes:
    """It is filled in as the search goes on, and stands if that is cut short."""

    unconfirmed: list[Group] = field(default_factory=list)  # these may still be flaky
    unplaced: list[Group] = field(default_factory=list)  # their release is not known yet
    placed: list[Group] = field(default_factory=list)
    flaky: list[Flaky] = field(default_factory=list)


def passing_tests(run: Record) -> list[str]:
    return [test for test, result in run.get("test_results", {}).items() if passes(result)]


def broken_tests(good: Record, bad: Record) -> list[str]:
    tests = [test for test in passing_tests(good) if fails(result_in(bad, test))]
    # A pytest that could not start has failed every test already.
    has_started = good.get("tests_left") is not None and bad.get("tests_left") is not None
    is_new = passes(result_in(good, WHOLE_RUN)) and fails(result_in(bad, WHOLE_RUN))
    return [*tests, WHOLE_RUN] if has_started and is_new else tests


def whole_runs(answers: Answers, *jobs: Job) -> Steps[list[Record | JaxreproError]]:
    yield [Ask(job) for job in jobs]
    return [answers.runs(job)[0] for job in jobs]


def _follow(answers: Answers, group: Group, found: Changes) -> Steps[None]:
    groups, flaky = yield from steady(answers, group)
    found.unconfirmed.remove(group)
    found.unplaced += groups
    found.flaky += flaky
    placed = yield from side_by_side(edges_of(answers, each) for each in groups)
    found.unplaced[:] = [each for each in found.unplaced if each not in groups]
    found.placed += chain(*placed)


def find_changes(
    answers: Answers, axis: Sequence[Job], tests: Collection[str], found: Changes
) -> Steps[None]:
    """Follow these tests, which have passed at the start of the axis and failed at its end."""
    groups = grouped(answers, tests, no_tests(axis[0], axis[-1], axis[1:-1]))
    found.unconfirmed += groups
    yield from side_by_side(_follow(answers, group, found) for group in groups)
