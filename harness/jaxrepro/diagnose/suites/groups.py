"""Tests that share an error, and the few of them that are run for all."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from jaxrepro.diagnose.suites.asking import Answers, Ask
from jaxrepro.diagnose.suites.results import error_key, reported_as, result_in
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.job import Job
from jaxrepro.run.record import TestResult

SAMPLE = 5


@dataclass(frozen=True)
class Group:
    """Tests that have one error in the environment `bad`, and do not have it in `good`."""

    tests: Sequence[str]
    sample: Sequence[str]  # the first is the quickest
    error: TestResult
    good: Job
    bad: Job
    between: Sequence[Job] = ()  # in order from the good one; any of them may have brought it
    in_company: bool = False  # they fail only in a run of the whole suite

    def ask(self, job: Job, tests: Sequence[str], times: int = 1) -> Ask:
        return Ask(job, None if self.in_company else tests, times)


def no_tests(good: Job, bad: Job, between: Sequence[Job] = ()) -> Group:
    """Give an empty group, for `grouped` to fill."""
    return Group((), (), TestResult(outcome=Outcome.PASS, seconds=0), good, bad, between)


def _spread(tests: Sequence[str], count: int) -> list[str]:
    if len(tests) <= count:
        return list(tests)
    return [tests[place * (len(tests) - 1) // (count - 1)] for place in range(count)]


def _sample(answers: Answers, like: Group, reported: dict[str, str]) -> list[str]:
    """A file that cannot be imported fails all its tests alike, so its quickest speaks for it."""

    def seconds(test: str) -> float:
        results = (
            answers.latest(j, test, in_company=like.in_company) for j in (like.good, like.bad)
        )
        return sum(result["seconds"] for result in results if result)

    quickest = {reported[test]: test for test in sorted(reported, key=seconds, reverse=True)}
    return sorted(_spread(sorted(quickest.values()), SAMPLE), key=seconds)


def grouped(answers: Answers, tests: Iterable[str], like: Group) -> list[Group]:
    """Group failing tests by their latest error on the bad side. All else is as in `like`."""
    reported, errors = defaultdict[Hashable, dict[str, str]](dict), dict[str, TestResult]()
    for test in sorted(tests):
        run = answers.latest_run(like.bad, test, in_company=like.in_company)
        error = run and result_in(run, test)
        assert run and error
        errors[test] = error
        reported[error_key(error)][test] = reported_as(run, test) or test
    samples = ((list(each), _sample(answers, like, each)) for each in reported.values())
    return [
        replace(like, tests=members, sample=sample, error=errors[sample[0]])
        for members, sample in samples
    ]
