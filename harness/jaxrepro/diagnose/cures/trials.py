"""Try workarounds, and call one a cure only when luck is unlikely."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice
from typing import Any, Literal, NamedTuple

from jaxrepro.diagnose.cures.oracle import Cure
from jaxrepro.diagnose.cures.workarounds import Reach, Workaround
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.job import Job
from jaxrepro.run.record import timed_out
from jaxrepro.search.oracles.base import Oracle, Result
from jaxrepro.search.search import Search
from jaxrepro.search.stats.passes import passes_needed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.quota import Quota, Repeat
from jaxrepro.system.errors import JaxreproError

LUCK = 0.005  # for each workaround; about ten are tried
MAX_RUNS_FOR_A_RATE = 40
CONFIRMING_RUNS = 2  # for a symptom that shows in every run


@dataclass(frozen=True)
class Trial:
    workaround: Workaround
    result: Literal["cure", "no cure", "changes the results", "did not take", "not tried"]
    detail: str


def _trial(oracle: Cure, index: int, results: Sequence[Result], needed: int) -> Trial:
    workaround = oracle.workarounds[index]
    for count, result in enumerate(results, start=1):
        if why := oracle.why_it_did_not_take(index, result):
            return Trial(workaround, "did not take", why)
        if oracle.read(index, result) is not Reading.GOOD:
            seen = f"{oracle.oracles[index].describe(result)} on run {count}"
            if not isinstance(result, JaxreproError) and timed_out(result):
                seen += f", ended after {result['timeout_s']:g} s"
            return Trial(workaround, "no cure", seen)
    seen = oracle.oracles[index].describe(results[-1]) if results else ""
    passes = "passed" if seen == Outcome.PASS else f"{seen}, in"
    if len(results) >= needed:
        return Trial(workaround, "cure", f"{passes} {len(results)} of {len(results)}")
    return Trial(
        workaround, "not tried", f"{passes} {len(results)} of the {needed} needed" * bool(results)
    )


class _Rate(Repeat[Reading]):
    confirms_alone = True


class _Trials(Quota[Reading]):
    """Run each workaround once, and one that looks good until luck is ruled out.

    A timing is first screened beside others, and so is a stand-in. Then the program confirms it.
    Those second forms of the workarounds follow the first on the axis.
    """

    def __init__(
        self, reaches: Sequence[Reach], needed: Callable[[int], int], *, is_wary: bool
    ) -> None:
        super().__init__()
        self._reaches, self._needed, self.confirms_alone = reaches, needed, is_wary

    def seen(self) -> list[set[Reading]]:
        """Give the readings of each workaround, in either form."""
        count = len(self._reaches)
        return [set(chain(*self.readings[index::count])) for index in range(count)]

    def wanted(self) -> list[int]:
        seen, is_timed = self.seen(), len(self.readings) > len(self._reaches)
        # Timings are dear, so the many passes wait for as long as something less may be a cure.
        passes_wait = is_timed and any(
            reach < Reach.ONE_PASS and readings <= {Reading.GOOD}
            for reach, readings in zip(self._reaches, seen, strict=True)
        )
        first = [int(not (passes_wait and reach is Reach.ONE_PASS)) for reach in self._reaches]
        confirming = [
            self._needed(i) if each == {Reading.GOOD} else 0 for i, each in enumerate(seen)
        ]
        return first + confirming if is_timed else list(map(max, first, confirming))

    def _priority(self, run: tuple[int, int]) -> tuple[int, int]:
        return run[::-1]  # the first is the likeliest, so it is settled first

    def rests_on(self) -> list[int]:
        return [index for index, each in enumerate(self.readings) if Reading.OTHER in each]


class _Test(NamedTuple):
    job: Job
    oracle: Oracle[Reading]


def _first_test(symptom: Symptom, workaround: Workaround) -> _Test:
    """Give the cheapest run that a workaround can change. A saved module takes only flags."""
    if (stand_in := symptom.stand_in) and (workaround.xla_flag or not stand_in.replay):
        symptom = stand_in.symptom
    job, oracle = symptom.test_of_a_cure()
    return _Test(replace(job, alone=False), oracle)


def ruled_out_together(symptom: Symptom, workarounds: Sequence[Workaround]) -> list[Trial]:
    """Try all the old defaults of jax's options in one run, since a program uses few of them."""
    group = [each for each in workarounds if each.reach is Reach.OLD_DEFAULT and each.option]
    if len(group) < 3 or symptom.tester().rate:
        return []
    options = {name: value for each in group for name, value in each.option.items()}
    job, oracle = _first_test(symptom, all_ := replace(group[0], option=options))
    ((result, *_),) = symptom.driver.repeat([all_.applied_to(replace(job, look_closely=False))])
    if Cure([oracle], [all_]).read(0, result) is not Reading.BAD:
        return []
    detail = f"{oracle.describe(result)}, with {len(group)} options set back at once"
    return [Trial(each, "no cure", detail) for each in group]


class CureSearch:
    """Searches to run together: one tries the workarounds, and one sees how often it fails."""

    def __init__(
        self, symptom: Symptom, workarounds: Sequence[Workaround], repeat: int | None
    ) -> None:
        job, oracle = symptom.test_of_a_cure()
        tests = [_Test(job, oracle)] * len(workarounds)
        if job.alone or symptom.stand_in:
            tests = [_first_test(symptom, each) for each in workarounds] + tests
        self._symptom, self._count = symptom, len(workarounds)
        self._max_runs = max(repeat or 0, MAX_RUNS_FOR_A_RATE)
        self._oracle = Cure(
            [test.oracle for test in tests], list(islice(cycle(workarounds), len(tests)))
        )
        needs_a_rate = symptom.failures_for_a_rate(for_a_cure=True) > 0
        self._axis = [each.applied_to(test.job) for each, test in zip(cycle(workarounds), tests)]
        self._trials = Search(
            self._axis,
            self._oracle,
            _Trials([each.reach for each in workarounds], self._needed, is_wary=needs_a_rate),
        )
        self._rate = Search([job], oracle, _Rate(self._runs_for_a_rate)) if needs_a_rate else None
        self.searches: list[Search[Any]] = [self._trials, *filter(None, [self._rate])]

    @property
    def is_finished(self) -> bool:
        return all(search.is_finished for search in self.searches)

    @property
    def symptom(self) -> Symptom:
        """The symptom, with the runs that were made for its rate."""
        runs = self._rate.records() if self._rate else []
        return self._symptom.with_runs(runs) if runs else self._symptom

    def _runs_for_a_rate(self, readings: list[list[Reading]]) -> list[int]:
        has_hope = {Reading.GOOD} in self._trials.strategy.seen()
        lacking = self._symptom.failures_for_a_rate(for_a_cure=has_hope) - readings[0].count(
            Reading.BAD
        )
        return [min(len(readings[0]) + lacking, self._max_runs)]

    def _needed(self, index: int, *, hopeful: bool = True) -> int:
        """Count the passes for a cure. A hopeful count takes the rate's coming runs to fail."""
        if self._rate is None:
            if rate := self._symptom.tester().rate:
                return passes_needed(rate, LUCK)
            return CONFIRMING_RUNS - self._axis[index].is_a_stand_in
        readings = self._rate.strategy.readings[0]
        are_to_come = hopeful and len(readings) < self._max_runs
        least = self._symptom.failures_for_a_rate(for_a_cure=True) if are_to_come else 1
        return passes_needed(
            (max(readings.count(Reading.BAD), least), readings.count(Reading.GOOD)), LUCK
        )

    def trials(self) -> list[Trial]:
        results, trials = self._trials.results, []
        for index in range(self._count):
            forms = range(index, len(results), self._count)
            last = max((form for form in forms if results[form]), default=index)
            needed = self._needed(index, hopeful=False) + (last != forms[-1])
            trial = _trial(self._oracle, last, results[last], needed)
            if trial.detail and self._axis[last].is_a_stand_in:
                trial = replace(trial, detail=f"{trial.detail}, with the stand-in")
            trials.append(trial)
        return trials
