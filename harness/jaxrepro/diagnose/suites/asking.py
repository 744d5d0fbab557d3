"""Ask for the results of single tests. What is asked of one environment at once is one run."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from jaxrepro.diagnose.suites.results import result_in
from jaxrepro.run.job import Job
from jaxrepro.run.record import WHOLE_RUN, Record, TestResult
from jaxrepro.search.oracles.base import Result
from jaxrepro.search.plans import Plan
from jaxrepro.system.errors import JaxreproError

T = TypeVar("T")
_Place = tuple[str, bool]


@dataclass(frozen=True)
class Ask:
    job: Job  # of the whole suite
    tests: Collection[str] | None = None  # None asks for runs of the whole suite
    times: int = 1  # runs in all, the earlier ones included


Steps = Generator[list[Ask], None, T]  # when it goes on, `Answers` has what it asked for


def side_by_side(many: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Take one step of each at a time, so that their tests share runs."""
    going, done = dict(enumerate(many)), dict[int, T]()
    while going:
        asks: list[Ask] = []
        for number, steps in list(going.items()):
            try:
                asks += next(steps)
            except StopIteration as end:
                done[number] = end.value
                del going[number]
        yield asks
    return [done[number] for number in sorted(done)]


def with_only(job: Job, tests: Collection[str] | None) -> Job:
    """Give the job that runs these tests, and that notes what libraries warn of."""
    if tests is None or WHOLE_RUN in tests:
        return job
    choice = replace(job.overrides.tests, only=tuple(sorted(tests)))
    return job.observed_by("deprecations").with_overrides(tests=choice)


class Answers:
    """The runs of one suite, by environment and test."""

    def __init__(self) -> None:
        self._whole = defaultdict[_Place, list[Result]](list)
        self._apart = defaultdict[tuple[_Place, str], list[Result]](list)

    def runs(self, job: Job, test: str | None = None) -> list[Result]:
        """Give the runs in which the test was one of a few, or else those of the whole suite."""
        place = job.key, job.twin
        return self._whole[place] if test in (None, WHOLE_RUN) else self._apart[place, str(test)]

    def results(self, job: Job, test: str, *, in_company: bool) -> list[TestResult | None]:
        runs = self.runs(job, None if in_company else test)
        return [None if isinstance(run, JaxreproError) else result_in(run, test) for run in runs]

    def latest_run(self, job: Job, test: str, *, in_company: bool) -> Record | None:
        runs = (not in_company and self.runs(job, test)) or self.runs(job)
        return next((run for run in runs[-1:] if not isinstance(run, JaxreproError)), None)

    def latest(self, job: Job, test: str, *, in_company: bool) -> TestResult | None:
        run = self.latest_run(job, test, in_company=in_company)
        return result_in(run, test) if run else None

    def _lacking(self, asks: Sequence[Ask]) -> list[tuple[Job, set[str] | None]]:
        """List the runs that would answer these, each with its tests."""
        jobs = {(ask.job.key, ask.job.twin): ask.job for ask in asks}
        wanted = defaultdict[tuple[_Place, bool, int], set[str]](set)
        for ask in asks:
            for test in (WHOLE_RUN,) if ask.tests is None else ask.tests:
                for number in range(ask.times - len(self.runs(ask.job, test))):
                    wanted[(ask.job.key, ask.job.twin), test == WHOLE_RUN, number].add(test)
        return [
            (jobs[place], None if is_whole else tests)
            for (place, is_whole, _), tests in wanted.items()
        ]

    def plan(self, steps: Steps[T]) -> Plan[T]:
        while True:
            try:
                lacking = self._lacking(next(steps))
            except StopIteration as end:
                value: T = end.value
                return value
            results = (yield [with_only(*each) for each in lacking]) if lacking else []
            for (job, tests), result in zip(lacking, results, strict=True):
                for test in tests or [WHOLE_RUN]:
                    self.runs(job, test).append(result)
