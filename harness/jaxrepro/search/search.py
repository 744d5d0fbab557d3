"""One search: an axis, an oracle and a strategy, with the results that it has been told.

The failures that an answer rests on are confirmed first; `doubts.py` says which need that. If one
does not show again, the search starts afresh, one run at a time.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Generic, NamedTuple, TypeVar

from jaxrepro.run.job import Installation, Job
from jaxrepro.run.record import Record, describe
from jaxrepro.search import doubts
from jaxrepro.search.oracles.base import Oracle, Result, passed, records_or_raise
from jaxrepro.search.stats.passes import passes_needed
from jaxrepro.search.strategies.base import Reading, Strategy
from jaxrepro.system.errors import JaxreproError

S = TypeVar("S", bound=Strategy[Any])
CHANCE_OF_A_NEEDLESS_RESTART = 0.05


class Wanted(NamedTuple):
    candidate: int
    alone: bool = False
    waits_long: bool = False  # to confirm a hang. A run alone always does


class Search(Generic[S]):
    def __init__(
        self,
        axis: Sequence[Job],
        oracle: Oracle[Any],
        strategy: S,
        serial: bool = False,
        gives_way: bool = False,
    ) -> None:
        """With `gives_way`, a release that cannot be tested with the user's versions of other
        packages gets those of its day instead."""
        self.axis, self.strategy, self.is_serial = list(axis), strategy, serial
        self._first_oracle, self._gives_way, self.notes = oracle, gives_way, list[str]()
        self.seen_elsewhere: list[Record] = []  # the program's failures outside this axis
        self.was_disturbed = False  # a failure that showed in company did not show alone
        self.withdrawn: list[Record] = []  # suspected hangs that a slower pass has put in doubt
        self.restart([[] for _ in axis])

    def restart(self, results: Sequence[Sequence[Result]]) -> None:
        """Start from these results of each candidate."""
        self.oracle, self.results = deepcopy(self._first_oracle), list(map(list, results))
        self._on_trial: tuple[int, int] | None = None  # a candidate, and the runs that clear it
        for index in reversed(range(len(self.axis))):
            for result in self.results[index]:
                self.oracle.learn(index, result)
        self._read_again()
        self._reconsider()

    def tell(self, candidate: int, result: Result) -> None:
        self.results[candidate].append(result)
        if self.oracle.learn(candidate, result):
            self._read_again()
        else:
            self.strategy.tell(candidate, self.oracle.read(candidate, result))
        self._reconsider()

    def ask(self, pending: Sequence[int]) -> Wanted | None:
        """What to run beside the `pending` candidates."""
        if for_oracle := self.oracle.wants():
            return next((Wanted(i, self.is_serial) for i in for_oracle if i not in pending), None)
        if self._on_trial and not pending:
            self._settle_trial(*self._on_trial)
        if self._on_trial:
            return Wanted(self._on_trial[0], alone=True)
        # Confirming runs count as runs too, so they begin once they are all that is missing.
        if (doubted := self._doubted()) and not self.strategy.ask(1, [*pending, *doubted]):
            for index in filter(self._needs_only_time, doubted):
                if index not in pending:
                    return Wanted(index, waits_long=True)
            return None if pending else self._put_on_trial(doubted[0])
        if (flaky := self._flaky_only_in_company()) is not None:
            return self._put_on_trial(flaky)
        for index in self.strategy.ask(1, pending):
            is_first = index not in pending and not self.results[index]
            may_decide = is_first and self.strategy.may_rest_on(index)
            return Wanted(index, self.is_serial, may_decide and self._company_is_harmless())
        return None

    @property
    def is_finished(self) -> bool:
        return self.ask([]) is None

    def can_do_without(self, candidate: int) -> bool:
        """Whether a run in flight may be cancelled."""
        return self.strategy.can_do_without(candidate) and not (
            candidate in self.oracle.wants() or candidate in self._doubted()
        )

    def records(self, *candidates: int) -> list[Record]:
        """The runs of these candidates, or else of all."""
        chosen = (self.results[index] for index in candidates or range(len(self.axis)))
        return [each for found in chosen for each in found if not isinstance(each, JaxreproError)]

    def index_of(self, build: Installation) -> int:
        return [job.installation for job in self.axis].index(build)

    def job_on(self, build: Installation) -> Job:
        """Give the job that ran on a build. It may have given up the user's versions."""
        return self.axis[self.index_of(build)]

    def records_or_raise(self) -> list[Record]:
        return records_or_raise([each for found in self.results for each in found])

    @property
    def troubles(self) -> list[JaxreproError]:
        """Why candidates could not be run."""
        return [each for found in self.results for each in found if isinstance(each, JaxreproError)]

    def go_serial(self) -> None:
        """Forget the runs that are open to doubt, and make no more."""
        if not self.is_serial:
            self.is_serial, everyone = True, map(self.records, range(len(self.axis)))
            self.restart([[r for r in runs if doubts.is_beyond_doubt(r)] for runs in everyone])

    def _read_again(self) -> None:
        self.strategy.start(
            [[self.oracle.read(i, each) for each in found] for i, found in enumerate(self.results)]
        )

    def _reconsider(self) -> None:
        """Start again without any results that others have shown to say nothing."""
        if hasty := doubts.ended_too_early(self.records()):
            self.withdrawn += hasty
            return self.restart([[r for r in found if r not in hasty] for found in self.results])
        for index, job in enumerate(self.axis) if self._gives_way else ():
            results = self.results[index] if job.carried.held else []
            readings = (Reading.GOOD if passed(r) else self.oracle.read(index, r) for r in results)
            if results and all(reading in (Reading.OTHER, None) for reading in readings):
                self.axis[index], self.results[index] = job.of_its_day, []
                return self.restart(self.results)

    def _all_seen(self) -> list[Record]:
        return [*self.records(), *self.seen_elsewhere]

    def _doubted(self) -> list[int]:
        is_wary = self.strategy.confirms_alone and not self.is_serial
        return list(filter(self._unconfirmed, self.strategy.rests_on())) if is_wary else []

    def _unconfirmed(self, candidate: int) -> Record | None:
        """Give a failure of the candidate that still needs confirming.

        A failure that is only stepped around may be confirmed on any candidate.
        """
        own, everyone = self.records(candidate), self._all_seen()
        for run in doubts.distinct_failures(own):
            is_stepped_around = self.oracle.read(candidate, run) is Reading.OTHER
            if not doubts.is_confirmed(run, everyone if is_stepped_around else own, everyone):
                return run
        return None

    def _needs_only_time(self, candidate: int) -> bool:
        return all(
            doubts.is_suspected(run) and doubts.company_is_no_cause(run, self._all_seen())
            for run in self.records(candidate)
        )

    def _company_is_harmless(self) -> bool:
        everyone = self._all_seen()
        return any(
            self.oracle.read(index, run) is Reading.BAD
            and doubts.company_is_no_cause(run, everyone)
            for index, runs in self._failing().items()
            for run in doubts.distinct_failures(runs)
        )

    def _failing(self) -> dict[int, list[Record]]:
        records = enumerate(map(self.records, range(len(self.axis))))
        return {index: runs for index, runs in records if doubts.distinct_failures(runs)}

    def _flaky_only_in_company(self) -> int | None:
        """Flakiness may be our own doing, which is best known before many runs are spent on it."""
        if self.is_serial or not self.strategy.confirms_alone:
            return None
        alone = list(filter(doubts.ran_alone, self.records()))
        for index, runs in self._failing().items():
            failures = doubts.distinct_failures(runs)
            is_flaky = len(doubts.ending_like(failures[0], runs)) < len(runs)
            if is_flaky and not all(doubts.ending_like(run, alone) for run in failures):
                return index
        return None

    def _put_on_trial(self, candidate: int) -> Wanted:
        failed = [bool(run["signature"]) for runs in self._failing().values() for run in runs]
        rate = failed.count(True), failed.count(False)
        so_far = sum(map(doubts.ran_alone, self.records(candidate)))
        self._on_trial = candidate, so_far + passes_needed(rate, CHANCE_OF_A_NEEDLESS_RESTART)
        return Wanted(candidate, alone=True)

    def _settle_trial(self, candidate: int, runs_alone: int) -> None:
        if (doubted := self._unconfirmed(candidate)) is None:
            self._on_trial = None
        elif sum(map(doubts.ran_alone, self.records(candidate))) >= runs_alone:
            self.notes.append(
                f"The {describe(doubted)} on {doubted['jax']} did not show again alone and with "
                "more time, so only runs made alone count."
            )
            self.was_disturbed = True
            self.go_serial()
