"""One search: an axis, an oracle and a strategy, with the results that it has been told.

Runs side by side can disturb each other, through a port, a file or the load. So the failures that
an answer rests on are confirmed alone. If one does not show alone, the search starts again, one run
at a time.
"""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any, Generic, TypeVar

from jaxrepro.endings import Kind
from jaxrepro.errors import JaxreproError
from jaxrepro.runner.job import Job
from jaxrepro.runner.record import Record, describe, timed_out
from jaxrepro.search.oracles.base import Oracle, Result, passed
from jaxrepro.search.oracles.failure import failure_in
from jaxrepro.search.strategies.base import Reading, Strategy
from jaxrepro.stats.passes import passes_needed

S = TypeVar("S", bound=Strategy[Any])
CHANCE_OF_A_NEEDLESS_RESTART = 0.05


def _ran_alone(record: Record) -> bool:
    return record.get("solo", False) or record["alone"]


def _end_alike(one: Record, other: Record) -> bool:
    first, second = failure_in(one), failure_in(other)
    return first.is_like(second) if first and second else first is second


class Search(Generic[S]):
    def __init__(
        self,
        axis: Sequence[Job],
        oracle: Oracle[Any],
        new_strategy: Callable[["Search[S]"], S],
        serial: bool = False,
        gives_way: bool = False,
    ) -> None:
        """The strategy is made anew whenever the readings so far change.

        With `gives_way`, a release that cannot be tested with the user's versions of other packages
        gets those of its day instead.
        """
        self.axis, self.notes, self._gives_way = list(axis), list[str](), gives_way
        self._first_oracle, self._new_strategy = oracle, new_strategy
        self.is_serial = serial
        self.restart([[] for _ in axis])

    def restart(self, results: Sequence[Sequence[Result]]) -> None:
        """Start from these results of each candidate."""
        self.oracle, self.results = deepcopy(self._first_oracle), list(map(list, results))
        self._on_trial: tuple[int, int] | None = None  # a candidate, and the runs that clear it
        for index in reversed(range(len(self.axis))):
            for result in self.results[index]:
                self.oracle.learn(index, result)
        self._read_again()
        self._give_way()

    def _give_way(self) -> None:
        for index, job in enumerate(self.axis) if self._gives_way else ():
            results = self.results[index] if job.carried.held else []
            readings = (Reading.GOOD if passed(r) else self.oracle.read(index, r) for r in results)
            if results and all(reading in (Reading.OTHER, None) for reading in readings):
                self.axis[index], self.results[index] = job.of_its_day, []
                return self.restart(self.results)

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
        self._give_way()

    def _has_shown_alone(self, run: Record, candidates: Iterable[int]) -> bool:
        alone = (other for i in candidates for other in self.records(i) if _ran_alone(other))
        return any(_end_alike(run, other) for other in alone)

    def _unconfirmed(self, candidate: int) -> Record | None:
        """A run whose failure has not shown alone on this candidate.

        For a proved deadlock, or a failure that is only stepped around, any candidate will do.
        """
        for run in {run["signature"]: run for run in self.records(candidate)}.values():
            is_stepped_around = self.oracle.read(candidate, run) is Reading.OTHER
            anywhere = is_stepped_around or run["kind"] == Kind.DEADLOCK
            witnesses = range(len(self.axis)) if anywhere else [candidate]
            if run["signature"] and not self._has_shown_alone(run, witnesses):
                return run
        return None

    def _failing(self) -> dict[int, list[Record]]:
        records = enumerate(map(self.records, range(len(self.axis))))
        return {index: each for index, each in records if any(r["signature"] for r in each)}

    def _put_on_trial(self, candidate: int) -> None:
        failed = [bool(run["signature"]) for each in self._failing().values() for run in each]
        rate = failed.count(True), failed.count(False)
        so_far = sum(map(_ran_alone, self.records(candidate)))
        self._on_trial = candidate, so_far + passes_needed(rate, CHANCE_OF_A_NEEDLESS_RESTART)

    def _flaky_only_in_company(self) -> int | None:
        """Flakiness may be our own doing, which is best known before many runs are spent on it."""
        for index, runs in self._failing().items():
            endings = list({run["signature"]: run for run in runs}.values())
            if not all(_end_alike(endings[0], other) for other in endings) and any(
                run["signature"] and not self._has_shown_alone(run, range(len(self.axis)))
                for run in endings
            ):
                return index
        return None

    def go_serial(self) -> None:
        """Forget the runs that had company, and make no more."""
        if not self.is_serial:
            self.is_serial, everyone = True, map(self.records, range(len(self.axis)))
            self.restart([[run for run in runs if _ran_alone(run)] for runs in everyone])

    def _settle_trial(self, candidate: int, runs_alone: int) -> None:
        if (doubted := self._unconfirmed(candidate)) is None:
            self._on_trial = None
            return
        alone = list(filter(_ran_alone, self.records(candidate)))
        longest_pass_s = max((run["wall_s"] for run in alone if not run["signature"]), default=0)
        was_only_slow = timed_out(doubted) and longest_pass_s > doubted["timeout_s"]
        if len(alone) >= runs_alone or was_only_slow:
            self.notes.append(
                f"The {describe(doubted)} on {doubted['jax']} did not show again alone and with "
                "more time, so only runs made alone count."
            )
            self.go_serial()

    def ask(self, count: int, pending: Sequence[int]) -> tuple[list[int], bool]:
        """The candidates to run next, and whether they must run alone."""
        if (again := self.oracle.wants_again()) is not None:
            return [] if pending else [again], False
        if self._on_trial and not pending:
            self._settle_trial(*self._on_trial)
        if self._on_trial:
            return [self._on_trial[0]], True
        if self.strategy.confirms_alone and not self.is_serial:
            doubted = list(filter(self._unconfirmed, self.strategy.rests_on()))
            # Confirming runs count as runs too, so they begin once they are all that is missing.
            is_due = doubted and not self.strategy.ask(1, [*pending, *doubted])
            if is_due and pending:
                return [], False
            if (suspect := doubted[0] if is_due else self._flaky_only_in_company()) is not None:
                self._put_on_trial(suspect)
                return self.ask(count, pending)
        return self.strategy.ask(count, pending), self.is_serial

    @property
    def is_finished(self) -> bool:
        return not self.ask(1, [])[0]
