"""Strategies that only decide how many runs each candidate should have."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

from jaxrepro.search.strategies.base import R, Reading, Strategy

Totals = Callable[[list[list[R]]], Sequence[int]]  # from each candidate's readings so far


class Quota(Strategy[R]):
    """It asks round by round, so that a noisy moment spoils one sample of each, not all of one."""

    def __init__(self, in_turns: Sequence[Sequence[int]] = ()) -> None:
        """The candidates of each group `in_turns` are timed in one sitting each round."""
        self._in_turns = in_turns

    def start(self, readings: Sequence[Sequence[R]]) -> None:
        self.readings: list[list[R]] = list(map(list, readings))

    @abstractmethod
    def wanted(self) -> Sequence[int]:
        """The total for each candidate, given the readings so far."""

    def ask(self, count: int, pending: Sequence[int]) -> list[int]:
        missing = (
            (number, index)
            for index, total in enumerate(self.wanted())
            for number in range(len(self.readings[index]) + pending.count(index), total)[:count]
        )
        return [index for _, index in sorted(missing, key=self._priority)[:count]]

    def _priority(self, run: tuple[int, int]) -> tuple[int, int]:
        """Rank a candidate's run of this number. Lower goes first."""
        return run

    def sitting_of(self, candidate: int) -> list[int]:
        number, wanted = len(self.readings[candidate]), self.wanted()
        group = next((group for group in self._in_turns if candidate in group), ())
        due = [i for i in group if i == candidate or len(self.readings[i]) == number < wanted[i]]
        return (due[::-1] if number % 2 else due) or [candidate]

    def tell(self, candidate: int, reading: R) -> None:
        self.readings[candidate].append(reading)

    def can_do_without(self, candidate: int) -> bool:
        return self.wanted()[candidate] <= len(self.readings[candidate])

    def result(self) -> object:
        return self.readings


class Repeat(Quota[R]):
    """Run each candidate as often as a function of the readings says."""

    def __init__(self, totals: Totals[R], in_turns: Sequence[Sequence[int]] = ()) -> None:
        super().__init__(in_turns)
        self._totals = totals

    def wanted(self) -> Sequence[int]:
        return self._totals(self.readings)


class Confirm(Quota[Reading]):
    """Run each candidate until it does not pass, or has passed often enough to be good."""

    confirms_alone = True

    def __init__(self, passes_needed: Callable[[], int]) -> None:
        super().__init__()
        self._passes_needed = passes_needed

    def result(self) -> list[Reading | None]:
        """Give each candidate's reading, or None if it is not decided yet."""
        return [
            next(
                (reading for reading in readings if reading is not Reading.GOOD),
                Reading.GOOD if len(readings) >= self._passes_needed() else None,
            )
            for readings in self.readings
        ]

    def wanted(self) -> list[int]:
        # One run first, since most candidates need no second.
        return [
            0 if decided else self._passes_needed() if readings else 1
            for decided, readings in zip(self.result(), self.readings, strict=True)
        ]

    def _priority(self, run: tuple[int, int]) -> tuple[int, int]:
        return run[::-1]  # the first candidate is the likeliest, so it is settled first

    def rests_on(self) -> list[int]:
        return [index for index, found in enumerate(self.result()) if found is Reading.OTHER]
