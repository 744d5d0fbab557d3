"""Try workarounds, and call one a cure only when luck is unlikely."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from jaxrepro.endings import Outcome
from jaxrepro.errors import JaxreproError
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, timed_out
from jaxrepro.search.axes.workarounds import Reach, Workaround
from jaxrepro.search.oracles.base import Oracle, Result
from jaxrepro.search.oracles.cure import Cure
from jaxrepro.search.oracles.failure import ThisFailure, failure_in
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.quota import Confirm, Repeat
from jaxrepro.stats.passes import passes_needed

LUCK = 0.005  # for each workaround; about ten are tried
ENOUGH_FAILURES, FEW_FAILURES = 5, 2
MAX_RUNS_FOR_A_RATE = 40
LONG_RUN_S = 20
CONFIRMING_RUNS = 2  # for a silent symptom, which has shown in every run


@dataclass(frozen=True)
class Trial:
    workaround: Workaround
    result: Literal["cure", "no cure", "did not take", "not tried"]
    detail: str


def _trial(oracle: Cure, index: int, results: Sequence[Result], needed: int) -> Trial:
    workaround = oracle.workarounds[index]
    for count, result in enumerate(results, start=1):
        if why := oracle.why_it_did_not_take(index, result):
            return Trial(workaround, "did not take", why)
        if oracle.read(index, result) is not Reading.GOOD:
            seen = f"{oracle.symptom.describe(result)} on run {count}"
            if not isinstance(result, JaxreproError) and timed_out(result):
                seen += f", ended after {result['timeout_s']:g} s"
            return Trial(workaround, "no cure", seen)
    seen = oracle.symptom.describe(results[-1]) if results else ""
    passes = "passed" if seen == Outcome.PASS else f"{seen}, in"
    if len(results) >= needed:
        return Trial(workaround, "cure", f"{passes} {len(results)} of {len(results)}")
    return Trial(
        workaround, "not tried", f"{passes} {len(results)} of the {needed} needed" * bool(results)
    )


class _Rate(Repeat[Reading]):
    confirms_alone = takes_short_waits = True


class CureHunt:
    """Two searches to run together: `rate` repeats the job, and `cures` tries the workarounds."""

    def __init__(
        self, job: Job, failure: Record, workarounds: Sequence[Workaround], repeat: int | None
    ) -> None:
        self._failure, self._max_runs = failure, max(repeat or 0, MAX_RUNS_FOR_A_RATE)
        self._oracle = Cure(symptom := ThisFailure(failure_in(failure)), workarounds)
        self.rate = Search([job], symptom, _Rate(self._runs_wanted))
        axis = [workaround.applied_to(job) for workaround in workarounds]
        self.cures = Search(axis, self._oracle, Confirm(self._passes_needed))
        self.searches: list[Search[Any]] = [self.cures, self.rate]

    @property
    def failures(self) -> int:
        return self.rate.strategy.readings[0].count(Reading.BAD)

    def _runs_wanted(self, readings: list[list[Reading]]) -> list[int]:
        """An exception or a long run is repeated only once, unless a cure needs the rate."""
        is_dull = self._failure["outcome"] is Outcome.ERROR or self._failure["wall_s"] > LONG_RUN_S
        has_hope = any(set(each) == {Reading.GOOD} for each in self.cures.strategy.readings)
        wanted = FEW_FAILURES if is_dull and not has_hope else ENOUGH_FAILURES
        return [min(len(readings[0]) + wanted - self.failures, self._max_runs)]

    def _passes_needed(self, *, hopeful: bool = True) -> int:
        """While the rate is being measured, a hopeful count takes its other runs to fail."""
        readings = self.rate.strategy.readings[0]
        to_come = hopeful and len(readings) < self._max_runs
        failures = max(self.failures, ENOUGH_FAILURES if to_come else 1)
        return passes_needed((failures, readings.count(Reading.GOOD)), LUCK)

    def trials(self) -> list[Trial]:
        needed = self._passes_needed(hopeful=False)
        return [_trial(self._oracle, *each, needed) for each in enumerate(self.cures.results)]


class SilentCureHunt:
    """Each workaround is screened beside others. One that looks good is confirmed as `job` runs."""

    def __init__(
        self, job: Job, symptom: Oracle[Reading], workarounds: Sequence[Workaround]
    ) -> None:
        self._count, self._oracle = len(workarounds), Cure(symptom, [*workarounds, *workarounds])
        self._is_timed, jobs = job.alone, (replace(job, alone=False), job)
        axis = [workaround.applied_to(each) for each in jobs for workaround in workarounds]
        self.cures = Search(axis, self._oracle, Repeat(self._runs_wanted))
        self.searches: list[Search[Any]] = [self.cures]

    def _runs_wanted(self, readings: list[list[Reading]]) -> list[int]:
        both = zip(readings[: self._count], readings[self._count :], strict=True)
        is_hopeful = [{*screened, *confirmed} == {Reading.GOOD} for screened, confirmed in both]
        reaches = [workaround.reach for workaround in self._oracle.workarounds[: self._count]]
        # Timings are dear, so the many passes wait for as long as something less may be a cure.
        has_hope = self._is_timed and any(
            reach < Reach.ONE_PASS and (is_hopeful[index] or not readings[index])
            for index, reach in enumerate(reaches)
        )
        screenings = [int(not (has_hope and reach is Reach.ONE_PASS)) for reach in reaches]
        return screenings + [CONFIRMING_RUNS * each for each in is_hopeful]

    def trials(self) -> list[Trial]:
        results = self.cures.results
        return [
            _trial(
                self._oracle, index, results[index + self._count] or results[index], CONFIRMING_RUNS
            )
            for index in range(self._count)
        ]
