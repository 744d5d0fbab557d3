"""Read a run as a number, or as the side of a known step that its number is on."""

from dataclasses import dataclass, field

from jaxrepro.run.record import Record, values_of
from jaxrepro.search.oracles.base import Oracle, Result, passed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.errors import Trouble, UsageError

BAD_SAMPLES = 3


def value_in(result: Result, metric: str) -> float | None:
    return values_of(run).get(metric) if (run := passed(result)) else None


@dataclass
class ThisNumber(Oracle[float | None]):
    metric: str
    _passes: list[Record] = field(default_factory=list)

    def read(self, candidate: int, result: Result) -> float | None:
        return value_in(result, self.metric)

    def learn(self, candidate: int, result: Result) -> bool:
        self._passes += filter(None, [passed(result)])
        if len({record["machine"]["id"] for record in self._passes}) > 1:
            cause = "The cluster changed, and timings from two machines do not compare."
            raise Trouble(cause, "Start the search again.")
        names = dict.fromkeys(n for r in self._passes for n in r["metrics"] | values_of(r))
        if len(self._passes) > 1 and self.metric not in names:
            raise UsageError(
                f"The script prints no line `METRIC {self.metric}=NUMBER`.",
                f"Print one, or choose from: {', '.join(names)}.",
            )
        return False


@dataclass
class SideOfStep(Oracle[Reading]):
    """A bad reading is trusted for good, so it takes several bad samples and no good one."""

    number: Oracle[float | None]
    good: float
    bad: float
    _sides: dict[int, list[bool]] = field(default_factory=dict)

    def _is_bad(self, value: float) -> bool:
        positive = min(self.good, self.bad) > 0
        middle = (self.good * self.bad) ** 0.5 if positive else (self.good + self.bad) / 2
        return (value > middle) == (self.bad > self.good)

    def learn(self, candidate: int, result: Result) -> bool:
        if (value := self.number.read(candidate, result)) is not None:
            self._sides.setdefault(candidate, []).append(self._is_bad(value))
        return value is not None

    def wants(self) -> list[int]:
        return [i for i, bad in self._sides.items() if all(bad) and len(bad) < BAD_SAMPLES]

    def read(self, candidate: int, result: Result) -> Reading:
        if self.number.read(candidate, result) is None:
            return Reading.OTHER
        return Reading.BAD if all(self._sides[candidate]) else Reading.GOOD
