"""A row's plots: for each release a value and its interval, and the steps between releases."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from jaxrepro.history.compare import has_moved
from jaxrepro.history.matrix import Row
from jaxrepro.history.series import Series, on_machine, through_reference
from jaxrepro.history.steps import steps_in
from jaxrepro.runner.record import NO_JAX
from jaxrepro.stats.ratios import Ratio

CONFIDENCE = 0.95


def _point(series: Series, release: str) -> list[float]:
    """The value, and the ends of its interval."""
    spread, value = series.spread, series.medians[release]
    error = (spread.variance / len(series.samples[release])) ** 0.5
    ends = Ratio(0, error, spread.degrees).interval(CONFIDENCE) if spread.degrees else (1, 1)
    return [float(f"{value * factor:.4g}") for factor in (1, *ends)]


def _plot(series: Series, steps: dict[str, float]) -> dict[str, Any]:
    return {
        "metric": series.metric,
        "machine": series.machine,
        "points": {release: _point(series, release) for release in series.samples},
        "steps": {release: round(ratio, 4) for release, ratio in steps.items()},
    }


def plots_of(row: Row, versions: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A workload has the steps that were confirmed afresh. A cost has only its own metric."""
    if paired := list(through_reference(row)):
        steps = [step for step in steps_in(row) if step.is_confirmed]
        for series in paired:
            own = {s.new: s.afresh.value for s in steps if s.afresh and s.metric == series.metric}
            yield _plot(series, own)
        return
    stated = {cost.metric for cost in row.config.costs}
    for machine in sorted({run.machine for cell in row.cells.values() for run in cell.runs}):
        for series in on_machine(row, machine, alone=row.is_timing):
            if NO_JAX not in series.samples and series.metric in (stated or {series.metric}):
                moves = {
                    new: series.medians[new] / series.medians[old]
                    for old, new in pairwise(v for v in versions if v in series.samples)
                    if has_moved(series.samples[old], series.samples[new], series.spread)
                }
                yield _plot(series, moves)
