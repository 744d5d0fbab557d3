"""Read a run by the value at the one place where a good and a bad run differ."""

from dataclasses import dataclass, field
from typing import Self

from jaxrepro.diagnose.differences.difference import Difference
from jaxrepro.diagnose.differences.values import Value, is_apart, is_like
from jaxrepro.search.oracles.base import Oracle, Result, passed
from jaxrepro.search.strategies.base import Reading

_WORDS = {
    Reading.GOOD: "the good value",
    Reading.BAD: "the bad value",
    Reading.OTHER: "neither value",
}


@dataclass(frozen=True)
class ThisOutput(Oracle[Reading]):
    difference: Difference
    tolerance: float
    _readings: dict[str, Reading] = field(default_factory=dict)  # a run's outputs do not last

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _side_of(self, value: Value | None) -> Reading:
        """Read a value as good or bad. A third value is neither, unless the bad one is unsteady."""
        known = self.difference.weighed
        if value and not is_apart(known.good, value, self.tolerance, known.noise):
            return Reading.GOOD
        if value and (not known.is_steady or is_like(value, known.bad, known.good)):
            return Reading.BAD
        return Reading.OTHER

    def read(self, candidate: int, result: Result) -> Reading:
        if (run := passed(result)) is None:
            return Reading.OTHER
        if run["id"] not in self._readings:
            self._readings[run["id"]] = self._side_of(self.difference.value_in(run))
        return self._readings[run["id"]]

    def describe(self, result: Result) -> str:
        return _WORDS[self.read(0, result)] if passed(result) else super().describe(result)
