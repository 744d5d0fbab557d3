"""Read a run by the value at the one place where a good and a bad run differ."""

from dataclasses import dataclass
from typing import Self

from jaxrepro.differences.computations import LineDifference
from jaxrepro.differences.outputs import OutputDifference
from jaxrepro.differences.values import Value, is_apart, is_like
from jaxrepro.search.oracles.base import Oracle, Result, passed
from jaxrepro.search.strategies.base import Reading

_WORDS = {
    Reading.GOOD: "the good value",
    Reading.BAD: "the bad value",
    Reading.OTHER: "neither value",
}


@dataclass(frozen=True)
class ThisOutput(Oracle[Reading]):
    difference: OutputDifference | LineDifference
    tolerance: float

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def side_of(self, value: Value | None) -> Reading:
        """A third value is neither, unless the bad side has no steady one."""
        known, limits = self.difference, (self.tolerance, self.difference.noise)
        if value and not is_apart(known.good, value, *limits):
            return Reading.GOOD
        if value and (known.bad is None or is_like(value, known.bad, known.good)):
            return Reading.BAD
        return Reading.OTHER

    def read(self, candidate: int, result: Result) -> Reading:
        return self.side_of(self.difference.value_in(run) if (run := passed(result)) else None)

    def describe(self, result: Result) -> str:
        return _WORDS[self.read(0, result)] if passed(result) else super().describe(result)
