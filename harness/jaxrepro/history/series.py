"""A row's stored measurements, as one series over the releases for each metric."""

import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from jaxrepro.history.matrix import Cell, Row
from jaxrepro.history.sittings import REFERENCE, against_reference, spread_between_neighbours
from jaxrepro.stats.ratios import Spread


@dataclass(frozen=True, eq=False)
class Series:
    row: Row
    metric: str
    machine: str
    samples: dict[str, list[float]]  # by release
    spread: Spread

    @cached_property
    def medians(self) -> dict[str, float]:
        return {release: statistics.median(each) for release, each in self.samples.items()}

    @cached_property
    def spreads(self) -> dict[str, Spread]:
        """Those of single releases, where they have several samples."""
        return {r: Spread.pooled([each]) for r, each in self.samples.items() if each[1:]}


def through_reference(row: Row) -> Iterator[Series]:
    """Given at the pace of the one machine that has timed the reference most."""
    reference = row.cells.get(REFERENCE, Cell())
    machines = Counter(run.machine for run in reference.runs if run.sitting)
    for machine, _ in machines.most_common(1) if row.is_workload else ():
        for metric in row.metric_names():
            if samples := reference.samples(metric, machine):
                ratios, pace = against_reference(row, metric), statistics.median(samples)
                levels = {release: [ratio * pace] for release, ratio in ratios.items()}
                yield Series(row, metric, machine, levels, spread_between_neighbours(ratios))


def on_machine(row: Row, machine: str, *, alone: bool) -> Iterator[Series]:
    # A benchmark's wall time is its set-up and its loops' fixed length, and means nothing.
    built_in = () if row.is_timing else ("wall_s", "peak_rss_mb")
    for metric in (*built_in, *row.metric_names()):
        found = {r: cell.samples(metric, machine, alone=alone) for r, cell in row.cells.items()}
        if samples := {release: each for release, each in found.items() if each}:
            yield Series(row, metric, machine, samples, Spread.pooled(samples.values()))


class Comparable:
    """The series in which two releases of a row can be compared."""

    def __init__(self, row: Row, preferred_machine: str) -> None:
        machines = {run.machine for cell in row.cells.values() for run in cell.runs if run.alone}
        in_order = sorted(machines, key=lambda machine: (machine != preferred_machine, machine))
        self._choices = [
            list(through_reference(row)),
            *(list(on_machine(row, machine, alone=True)) for machine in in_order),
        ]

    def between(self, old: str, new: str) -> list[Series]:
        for choice in self._choices:
            if found := [each for each in choice if old in each.samples and new in each.samples]:
                return found
        return []
