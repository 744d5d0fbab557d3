"""Try candidates in their order, until one is accepted."""

from collections.abc import Callable
from typing import NamedTuple

from jaxrepro.search.strategies.base import R
from jaxrepro.search.strategies.quota import Quota


class Runs(NamedTuple):
    """How many a candidate needs in all, on each side, before more can be said."""

    bad: int
    good: int = 0


class FirstAccepted(Quota[R]):
    """Each candidate is two places on the axis: its bad side, and then its good side."""

    def __init__(self, count: int, judge: Callable[[int, list[R], list[R]], Runs | bool]) -> None:
        super().__init__(2 * count)
        self._judge = judge
        self._verdicts = [judge(index, [], []) for index in range(count)]

    def tell(self, candidate: int, reading: R) -> None:
        super().tell(candidate, reading)
        index = candidate // 2
        self._verdicts[index] = self._judge(index, *self.readings[2 * index : 2 * index + 2])

    def result(self) -> list[bool | None]:
        """None for those that were left undecided."""
        return [each if isinstance(each, bool) else None for each in self._verdicts]

    def wanted(self) -> list[int]:
        is_over = True in self.result()
        runs = (Runs(0) if is_over or isinstance(each, bool) else each for each in self._verdicts)
        return [total for each in runs for total in each]

    def _priority(self, run: tuple[int, int]) -> tuple[int, int]:
        return run[::-1]
