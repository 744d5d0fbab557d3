"""One metric of one row over the releases. Every plot, table and comparison reads a Series."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from packaging.version import Version

from jaxrepro.run.record import NO_JAX
from jaxrepro.search.stats.ratios import Ratio, Spread
from jaxrepro.track.history.matrix import Cell, Row

# Samples of one sweep share the machine's mood, which their spread cannot show.
LEAST_RATIO = 1.3
CONFIDENCE = 0.998  # a comparison tests dozens of metrics at once
TIE_CONFIDENCE = 0.99  # the lowest of many values is lucky, so its ties get a wide margin


@dataclass(frozen=True)
class Step:
    """A difference of LEAST_RATIO or more between neighbouring releases."""

    series: "Series"
    old: str
    new: str
    is_confirmed: bool
    wants_a_sitting: bool = False

    @property
    def row(self) -> Row:
        return self.series.row

    @property
    def metric(self) -> str:
        return self.series.metric

    @property
    def ratio(self) -> float:
        return self.series.medians[self.new] / self.series.medians[self.old]

    @property
    def rises(self) -> bool:
        return self.ratio > 1


@dataclass(frozen=True, eq=False)
class Series:
    """One machine's samples. A change is confirmed if their spread cannot explain it."""

    row: Row
    metric: str
    machine: str
    samples: dict[str, list[float]]  # by release, the oldest first
    spread: Spread

    @cached_property
    def medians(self) -> dict[str, float]:
        return {release: statistics.median(each) for release, each in self.samples.items()}

    @cached_property
    def spreads(self) -> dict[str, Spread]:
        """Those of single releases, where they have several samples."""
        return {r: Spread.pooled([each]) for r, each in self.samples.items() if each[1:]}

    def ratio(self, old: str, new: str) -> Ratio:
        return Ratio.of_medians(self.samples[old], self.samples[new], self.spread)

    def error(self, release: str) -> float:
        return float((self.spread.variance / len(self.samples[release])) ** 0.5)

    def interval(self, release: str, confidence: float) -> tuple[float, float]:
        value, degrees = self.medians[release], self.spread.degrees
        ends = Ratio(0, self.error(release), degrees).interval(confidence) if degrees else (1, 1)
        return value * ends[0], value * ends[1]

    def differs(self, old: str, new: str) -> bool:
        """Whether the two values are LEAST_RATIO apart, confirmed or not."""
        low, high = sorted((self.medians[old], self.medians[new]))
        return low > 0 and high >= low * LEAST_RATIO

    def confirms(self, old: str, new: str, typical: Spread) -> bool:
        """Whether a difference is a fact. `typical` is how the machine's other timings vary."""
        return has_moved(self.samples[old], self.samples[new], self.spread.steadied(typical))

    def step(self, old: str, new: str) -> Step:
        return Step(self, old, new, self.confirms(old, new, Spread()))

    @cached_property
    def steps(self) -> list[Step]:
        return [self.step(*pair) for pair in pairwise(self.samples) if self.differs(*pair)]

    @property
    def confirmed_steps(self) -> list[Step]:
        return [step for step in self.steps if step.is_confirmed]

    @property
    def corrected(self) -> dict[str, float]:
        """The measurements that others refuted, by release."""
        return {}

    def best_and_ties(self) -> list[str]:
        """Give the release with the lowest value, and then those that cannot be told from it."""
        best = min(self.medians, key=self.medians.__getitem__)
        if not self.spread.degrees or self.medians[best] <= 0:
            return []
        others = (release for release in self.medians if release != best)
        return [best, *(r for r in others if self.ratio(best, r).interval(TIE_CONFIDENCE)[0] <= 1)]


def has_moved(before: list[float], after: list[float], spread: Spread) -> bool:
    if min(*before, *after) <= 0:
        return False
    return Ratio.of_medians(before, after, spread).is_change(LEAST_RATIO, CONFIDENCE)


def cells_in_order(row: Row) -> dict[str, Cell]:
    return {name: row.cells[name] for name in sorted(row.cells.keys() - {NO_JAX}, key=Version)}


def on_machine(row: Row, machine: str, *, alone: bool) -> Iterator[Series]:
    """Give a series for each metric, from one machine's runs as they are."""
    # A benchmark's wall time is its set-up and its loops' fixed length, and means nothing.
    built_in, cells = () if row.is_timing else ("wall_s", "peak_rss_mb"), cells_in_order(row)
    for metric in (*built_in, *row.metric_names()):
        found = {r: cell.samples(metric, machine, alone=alone) for r, cell in cells.items()}
        if samples := {release: each for release, each in found.items() if each}:
            yield Series(row, metric, machine, samples, Spread.pooled(samples.values()))
