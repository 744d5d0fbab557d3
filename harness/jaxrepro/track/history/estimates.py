"""Choose the series that stand for a row: to be shown, and to compare two releases in."""

import statistics
from dataclasses import dataclass, replace
from functools import cached_property

from jaxrepro.programs.facts import Cost
from jaxrepro.search.stats.ratios import Spread
from jaxrepro.track.history.costs import measured_cost
from jaxrepro.track.history.fitted import fitted_series
from jaxrepro.track.history.matrix import Cell, Row
from jaxrepro.track.history.series import Series, Step, cells_in_order, on_machine


@dataclass(frozen=True, eq=False)
class CostSeries(Series):
    """A stated slowdown or memory fault. Its steps are the edges that `verify` confirms."""

    cost: Cost

    def step(self, old: str, new: str) -> Step:
        was, now = self.cost.covers(old), self.cost.covers(new)
        return Step(self, old, new, was != now and now == (self.medians[new] > self.medians[old]))


def _through_control(row: Row, cost: Cost) -> CostSeries | None:
    """Put all machines' ratios to the control at the pace of the one that has run most."""
    own = replace(row, config=replace(row.config, costs=(cost,)))
    found = {release: measured_cost(own, release) for release in cells_in_order(row)}
    control = row.cells.get(cost.control, Cell())
    for machine in machines_by_breadth(row):
        if at_control := control.samples(cost.metric, machine):
            pace = statistics.median(at_control)
            samples = {release: [each.ratio * pace] for release, each in found.items() if each}
            repeats = (cell.samples(cost.metric, machine) for cell in row.cells.values())
            return CostSeries(row, cost.metric, machine, samples, Spread.pooled(repeats), cost)
    return None


def machines_by_breadth(row: Row) -> list[str]:
    """List the machines that ran a row, from the one with most releases."""
    cells = [{run.machine for run in cell.runs} for cell in row.cells.values()]
    return sorted(sorted(set().union(*cells)), key=lambda m: -sum(m in cell for cell in cells))


class Estimates:
    def __init__(self, row: Row, preferred_machine: str = "") -> None:
        self.row, self._preferred = row, preferred_machine

    @cached_property
    def fitted(self) -> list[Series]:
        return list(fitted_series(self.row))

    @cached_property
    def of_each_machine(self) -> list[Series]:
        row, machines = self.row, machines_by_breadth(self.row)
        return [each for m in machines for each in on_machine(row, m, alone=row.is_timing)]

    @cached_property
    def shown(self) -> list[Series]:
        """The one estimate of each metric, or else each machine's own series."""
        costs = [
            _through_control(self.row, c) for c in self.row.config.costs if not self.row.variant
        ]
        return self.fitted or [each for each in costs if each] or self.of_each_machine

    @cached_property
    def _timed_alone(self) -> list[list[Series]]:
        machines = {run.machine for c in self.row.cells.values() for run in c.runs if run.alone}
        in_order = sorted(machines, key=lambda machine: (machine != self._preferred, machine))
        return [list(on_machine(self.row, machine, alone=True)) for machine in in_order]

    @cached_property
    def _timed_here(self) -> list[Series]:
        """What `jaxrepro time` measured on the preferred machine, of a stress test."""
        if self.row.is_workload or not self.fitted or self.fitted[0].machine == self._preferred:
            return []
        cells = {r: Cell([x for x in c.runs if not x.sitting]) for r, c in self.row.cells.items()}
        own = on_machine(replace(self.row, cells=cells), self._preferred, alone=True)
        return [replace(each, row=self.row) for each in own]

    def between(self, old: str, new: str) -> list[Series]:
        """Give the series in which two releases can be compared."""
        for choice in (self._timed_here, self.fitted):
            if found := _with_both(choice, old, new):
                return found
        return self.on_one_machine(old, new)

    def on_one_machine(self, old: str, new: str) -> list[Series]:
        return next(filter(None, (_with_both(each, old, new) for each in self._timed_alone)), [])


def _with_both(choice: list[Series], old: str, new: str) -> list[Series]:
    return [each for each in choice if old in each.samples and new in each.samples]
