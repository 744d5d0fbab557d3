"""Read a run by what one part of it costs."""

from dataclasses import dataclass

from jaxrepro.diagnose.differences.costs import Growth, Part
from jaxrepro.search.oracles.base import Oracle, Result, passed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.units import format_value

# A run beside others is slower, so it need only come this share of the way back from bad to good.
WAY_BACK_IN_COMPANY, WAY_BACK_ALONE = 0.25, 0.5


@dataclass(frozen=True)
class ThisCost(Oracle[float | None]):
    part: Part

    def read(self, candidate: int, result: Result) -> float | None:
        run = passed(result)
        is_seen = run and (self.part.phase is None or (run.get("costs") and not run.get("unseen")))
        return self.part.of(run) if run and is_seen else None


@dataclass(frozen=True)
class CostIsBack(Oracle[Reading]):
    """Good if the part is nearer to the good side's cost, and the loss has not moved elsewhere."""

    growth: Growth

    def read(self, candidate: int, result: Result) -> Reading:
        part, (good, bad) = self.growth.part, self.growth.levels
        if (run := passed(result)) is None or (cost := ThisCost(part).read(0, run)) is None:
            return Reading.OTHER
        way_back = WAY_BACK_ALONE if run["alone"] else WAY_BACK_IN_COMPANY
        whole = self.growth.of(Part(unit=part.unit))
        # Waiting for a core is no loss of its own, and a script that times itself says what counts.
        total = whole.part.of(run) - run.get("starved_s", 0) * (part.unit == "seconds")
        has_moved = run["alone"] and not part.is_reported and total > 1.2 * max(whole.samples[1])
        is_back = cost <= bad * (good / bad) ** way_back and not has_moved
        return Reading.GOOD if is_back else Reading.BAD

    def describe(self, result: Result) -> str:
        part = self.growth.part
        if (cost := ThisCost(part).read(0, result)) is None:
            return super().describe(result)
        return " against ".join(format_value(part.metric, v) for v in (cost, self.growth.levels[1]))
