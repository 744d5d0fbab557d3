"""Try candidates in their order, until one is accepted."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxrepro.search.strategies.base import R
from jaxrepro.search.strategies.quota import Quota


class Runs(NamedTuple):
    """How many a candidate needs in all, on each side, before more can be said."""

    bad: int
    good: int = 0


class FirstAccepted(Quota[R]):
    """Each candidate is two places on the axis: its bad side, and then its good side."""

    def __init__(self, judge: Callable[[int, list[R], list[R]], Runs | bool]) -> None:
        super().__init__()
        self._judge = judge

    def start(self, readings: Sequence[Sequence[R]]) -> None:
        super().start(readings)
        self._verdicts = list(map(self._verdict_on, range(len(readings) // 2)))

    def tell(self, candidate: int, reading: R) -> None:
        super().tell(candidate, reading)
        self._verdicts[candidate // 2] = self._verdict_on(candidate // 2)

    def _verdict_on(self, index: int) -> Runs | bool:
        return self._judge(index, *self.readings[2 * index : 2 * index + 2])

    def result(self) -> list[bool | None]:
        """Give each candidate's verdict, or None if it was left undecided."""
        return [each if isinstance(each, bool) else None for each in self._verdicts]

    def wanted(self) -> list[int]:
        is_over = True in self.result()
        runs = (Runs(0) if is_over or isinstance(each, bool) else each for each in self._verdicts)
        return [total for each in runs for total in each]

    def _priority(self, run: tuple[int, int]) -> tuple[int, int]:
        return run[::-1]
