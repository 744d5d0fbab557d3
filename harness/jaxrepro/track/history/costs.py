"""Slowdowns and memory faults, as the stored runs show them."""

import math
import statistics
from dataclasses import dataclass

from jaxrepro.programs.facts import Cost
from jaxrepro.search.stats.ratios import Ratio
from jaxrepro.track.history.matrix import Cell, Row


@dataclass(frozen=True)
class MeasuredCost:
    cost: Cost
    ratio: float

    @property
    def shows(self) -> bool:
        return self.ratio > 1 and Ratio(math.log(self.ratio)).is_change(self.cost.ratio)

    @property
    def text(self) -> str:
        return f"{self.cost.metric} {self.ratio:.1f}x that of {self.cost.control}"


def measured_cost(row: Row, release: str) -> MeasuredCost | None:
    """The ratio to the control, taken within each machine that ran both."""
    cell, found = row.cells.get(release, Cell()), []
    for cost in [] if row.variant else row.config.costs:
        ratios = []
        for machine in {run.machine for run in cell.runs if not run.excuse}:
            control = row.cells.get(cost.control, Cell())
            here, there = (side.samples(cost.metric, machine) for side in (cell, control))
            if here and there and statistics.median(there) > 0:
                ratios.append(statistics.median(here) / statistics.median(there))
        if ratios:
            found.append(MeasuredCost(cost, statistics.median(ratios)))
    return max(found, key=lambda each: each.shows, default=None)
