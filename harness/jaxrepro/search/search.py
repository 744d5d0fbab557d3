"""One search: an axis, an oracle and a strategy, with the results that it has been told.

Runs side by side can disturb each other, through a port, a file or the load. So the failures that
an answer rests on are confirmed alone. If one does not show alone, the search starts again, one run
at a time.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, Generic, TypeVar

from jaxrepro.errors import JaxreproError
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe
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
        """A run whose failure has not shown on this candidate alone."""
        failed = [(run, found) for run in self.records(candidate) if (found := failure_in(run))]
        alone = [failure for run, failure in failed if _ran_alone(run)]
        return None if any(f.is_like(failed[0][1]) for f in alone) or not failed else failed[0][0]

    def _choose_trial(self) -> tuple[int, int] | None:
        records = enumerate(map(self.records, range(len(self.axis))))
        failing = {index: each for index, each in records if any(r["signature"] for r in each)}
        runs = [run for each in failing.values() for run in each]
        if self.strategy.is_finished:
            doubted = self.strategy.rests_on()
        elif not any(run["signature"] and _ran_alone(run) for run in runs):
            # Flakiness may be our own doing, so ask before spending many runs on it.
            doubted = [i for i, each in failing.items() if not all(r["signature"] for r in each)]
        else:
            return None
        candidate = next((index for index in doubted if self._unconfirmed(index)), None)
        failures = sum(run["signature"] is not None for run in runs)
        needed = passes_needed((failures, len(runs) - failures), CHANCE_OF_A_NEEDLESS_RESTART)
        return None if candidate is None else (candidate, needed)

    def ask(self, count: int, pending: Sequence[int]) -> tuple[list[int], bool]:
        """The candidates to run next, and whether they must run alone."""
        if (again := self.oracle.wants_again()) is not None:
            return [] if pending else [again], False
        if self._on_trial and not self._unconfirmed(self._on_trial[0]):
            self._on_trial = None
        if self.strategy.confirms_alone and not self._is_serial:
            self._on_trial = self._on_trial or self._choose_trial()
        if self._on_trial is None:
            return self.strategy.ask(count, pending), self._is_serial
        candidate, needed = self._on_trial
        if pending or sum(map(_ran_alone, self.records(candidate))) < needed:
            return [candidate], True
        doubted = self._unconfirmed(candidate)
        assert doubted
        self.notes.append(
            f"A {describe(doubted)} on {doubted['jax']} did not show again alone and with more "
            "time, so only runs made alone count."
        )
        self._is_serial = True
        self.restart([[r for r in self.records(i) if _ran_alone(r)] for i in range(len(self.axis))])
        return self.ask(count, pending)

    @property
    def is_finished(self) -> bool:
        return not self.ask(1, [])[0]
