"""One search: an axis, an oracle and a strategy, with the results that it has been told.

Runs side by side can disturb each other, through a port, a file or the load. So the failures that
an answer rests on are confirmed alone. If one does not show alone, the search starts again, one run
at a time.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, Generic, TypeVar

from jaxrepro.endings import Kind
from jaxrepro.errors import JaxreproError
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe, timed_out
from jaxrepro.search.oracles.base import Oracle, Result
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.search.strategies.base import Strategy
from jaxrepro.stats.passes import passes_needed

S = TypeVar("S", bound=Strategy[Any])
CHANCE_OF_A_NEEDLESS_RESTART = 0.05


def _ran_alone(record: Record) -> bool:
    return record.get("solo", False) or record["alone"]


class Search(Generic[S]):
    def __init__(
        self,
        axis: Sequence[Job],
        oracle: Oracle[Any],
        new_strategy: Callable[["Search[S]"], S],
        serial: bool = False,
    ) -> None:
        """The strategy is made anew whenever the readings so far change."""
        self.axis, self.notes = axis, list[str]()
        self._first_oracle, self._new_strategy = oracle, new_strategy
        self._is_serial = serial
        self.restart([[] for _ in axis])

    def restart(self, results: Sequence[Sequence[Result]]) -> None:
        """Start from these results of each candidate."""
        self.oracle, self.results = deepcopy(self._first_oracle), list(map(list, results))
        self._on_trial: tuple[int, int] | None = None  # a candidate, and the passes that clear it
        for index in reversed(range(len(self.axis))):
            for result in self.results[index]:
                self.oracle.learn(index, result)
        self._read_again()

    def _read_again(self) -> None:
        self.strategy = self._new_strategy(self)
        self.strategy.resume(
            [[self.oracle.read(i, each) for each in found] for i, found in enumerate(self.results)]
        )

    def records(self, candidate: int) -> list[Record]:
        return [each for each in self.results[candidate] if not isinstance(each, JaxreproError)]

    def tell(self, candidate: int, result: Result) -> None:
        self.results[candidate].append(result)
        if self.oracle.learn(candidate, result):
            self._read_again()
        else:
            self.strategy.tell(candidate, self.oracle.read(candidate, result))

    def _unconfirmed(self, candidate: int) -> Record | None:
        """A run whose failure has not shown alone on this candidate.

        A proved deadlock is the program's own doing wherever it is, once it has shown alone at all.
        """
        run = next((run for run in self.records(candidate) if run["signature"]), None)
        if run is None or (failure := failure_in(run)) is None:
            return None
        witnesses = range(len(self.axis)) if run["kind"] == Kind.DEADLOCK else [candidate]
        alone = (failure_in(r) for i in witnesses for r in self.records(i) if _ran_alone(r))
        return None if any(each and each.is_like(failure) for each in alone) else run

    def _failing(self) -> dict[int, list[Record]]:
        records = enumerate(map(self.records, range(len(self.axis))))
        return {index: each for index, each in records if any(r["signature"] for r in each)}

    def _put_on_trial(self, candidate: int) -> None:
        failed = [bool(run["signature"]) for each in self._failing().values() for run in each]
        rate = failed.count(True), failed.count(False)
        self._on_trial = candidate, passes_needed(rate, CHANCE_OF_A_NEEDLESS_RESTART)

    def _flaky_only_in_company(self) -> int | None:
        """Flakiness may be our own doing, which is best known before many runs are spent on it."""
        failing = self._failing()
        if any(run["signature"] and _ran_alone(run) for each in failing.values() for run in each):
            return None
        return next(
            (i for i, runs in failing.items() if not all(r["signature"] for r in runs)), None
        )

    def _settle_trial(self, candidate: int, passes: int) -> None:
        if (doubted := self._unconfirmed(candidate)) is None:
            self._on_trial = None
            return
        seconds = [run["wall_s"] for run in self.records(candidate) if _ran_alone(run)]
        was_only_slow = timed_out(doubted) and max(seconds, default=0) > doubted["timeout_s"]
        if len(seconds) >= passes or was_only_slow:
            self.notes.append(
                f"A {describe(doubted)} on {doubted['jax']} did not show again alone and with more "
                "time, so only runs made alone count."
            )
            self._is_serial, everyone = True, map(self.records, range(len(self.axis)))
            self.restart([[run for run in runs if _ran_alone(run)] for runs in everyone])

    def ask(self, count: int, pending: Sequence[int]) -> tuple[list[int], bool]:
        """The candidates to run next, and whether they must run alone."""
        if (again := self.oracle.wants_again()) is not None:
            return [] if pending else [again], False
        if self._on_trial and not pending:
            self._settle_trial(*self._on_trial)
        if self._on_trial:
            return [self._on_trial[0]], True
        if self.strategy.confirms_alone and not self._is_serial:
            doubted = list(filter(self._unconfirmed, self.strategy.rests_on()))
            # Confirming runs count as runs too, so they begin once they are all that is missing.
            is_due = doubted and not self.strategy.ask(1, [*pending, *doubted])
            if is_due and pending:
                return [], False
            if (suspect := doubted[0] if is_due else self._flaky_only_in_company()) is not None:
                self._put_on_trial(suspect)
                return self.ask(count, pending)
        return self.strategy.ask(count, pending), self._is_serial

    @property
    def is_finished(self) -> bool:
        return not self.ask(1, [])[0]
