"""Measure how often it fails, and call a workaround a cure only when luck is unlikely."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from jaxrepro.endings import Outcome
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe
from jaxrepro.search.axes.workarounds import Workaround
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


@dataclass(frozen=True)
class Trial:
    workaround: Workaround
    result: Literal["cure", "no cure", "did not take", "not tried"]
    detail: str


class _Rate(Repeat[Reading]):
    confirms_alone = True


class CureHunt:
    """Two searches to run together: `rate` repeats the job, and `cures` tries the workarounds."""

    def __init__(
        self, job: Job, failure: Record, workarounds: Sequence[Workaround], repeat: int | None
    ) -> None:
        self._failure, self._max_runs = failure, max(repeat or 0, MAX_RUNS_FOR_A_RATE)
        self._oracle = Cure(failure_in(failure), workarounds=workarounds)
        self.rate = Search(
            [job], ThisFailure(failure_in(failure)), lambda _: _Rate(1, self._runs_wanted)
        )
        axis = [workaround.applied_to(job) for workaround in workarounds]
        self.cures = Search(axis, self._oracle, lambda _: Confirm(len(axis), self._passes_needed))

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
        return [self._trial(index, each) for index, each in enumerate(self._oracle.workarounds)]

    def _trial(self, index: int, workaround: Workaround) -> Trial:
        for count, result in enumerate(self.cures.results[index], start=1):
            if why := self._oracle.why_it_did_not_take(index, result):
                return Trial(workaround, "did not take", why)
            if not isinstance(result, Exception) and result["signature"]:
                return Trial(workaround, "no cure", f"{describe(result)} on run {count}")
        passes, needed = len(self.cures.results[index]), self._passes_needed(hopeful=False)
        if passes >= needed:
            return Trial(workaround, "cure", f"passed {passes} of {passes}")
        return Trial(
            workaround, "not tried", f"passed {passes} of the {needed} needed" * bool(passes)
        )
