"""What asv tracks for each row of the matrix, and its value from the stored runs."""

import functools
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from asv.console import log

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import NO_JAX
from jaxrepro.run.store.files import Store
from jaxrepro.system import paths
from jaxrepro.system.machine import this_machine
from jaxrepro.track.asv_plugin.repo import version_of
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.history.matrix import Cell, Matrix, Row
from jaxrepro.track.metric_words import metric_words

SHARES = {
    "passed": (Outcome.PASS,),
    "hung": (Outcome.HANG,),
    "crashed": (Outcome.CRASH,),
    "failed": (Outcome.FAIL, Outcome.ERROR),
}
_SHARE_WORDS = {
    "passed": "Runs that pass",
    "hung": "Runs that hang",
    "crashed": "Runs that crash",
    "failed": "Runs that raise or are wrong",
}
_BUILT_IN = {"seconds": "wall_s", "peak_memory": "peak_rss_mb"}

Value = float | dict[str, object]  # a share, NaN, or samples for asv's own statistics


@functools.cache
def store() -> Store:
    return Store(paths.results_dir(), warn=log.warning)


@functools.cache
def history() -> Matrix:
    return load_matrix(store())


def _identifier(text: str) -> str:
    return re.sub(r"\W", "_", text, flags=re.ASCII)


@dataclass(frozen=True)
class Tracked:
    row: Row
    what: str  # a key of SHARES or _BUILT_IN, or the name of a METRIC

    @property
    def name(self) -> str:
        return f"{self.row.benchmark_group}.track_{_identifier(self.what)}"

    @property
    def metric(self) -> str:
        return _BUILT_IN.get(self.what, self.what)

    @property
    def unit(self) -> str:
        if self.what in SHARES:
            return "share of runs"
        return {"s": "seconds", "mb": "bytes"}.get(self.metric.rpartition("_")[2], "unit")

    @property
    def scale(self) -> int:
        return 2**20 if self.unit == "bytes" else 1

    @property
    def subject(self) -> str:
        """What it tracks, for a reader: the script's title, and its configuration."""
        assert self.row.target
        title, config = self.row.target.facts.title or self.row.repro, self.row.config
        if config.name == "default":
            return title
        return (
            f"{title} ({config.name if config.role == 'case' else f'{config.role}: {config.name}'})"
        )

    @property
    def quantity(self) -> str:
        return _SHARE_WORDS.get(self.what) or metric_words(self.row, self.metric)

    def cell(self, release: str) -> Cell:
        # A script without jax holds for every release, so that its line can be seen.
        return self.row.cells.get(release) or self.row.cells.get(NO_JAX) or Cell()

    def value(self, release: str, machine: str | None) -> Value:
        cell = self.cell(release)
        if self.what in SHARES:
            telling = (run for run in cell.counted(machine) if not run.excuse)
            outcomes = [run.outcome for run in telling if run.outcome != Outcome.SKIP]
            hits = sum(outcome in SHARES[self.what] for outcome in outcomes)
            return hits / len(outcomes) if outcomes else math.nan
        samples = [value * self.scale for value in cell.samples(self.metric, machine or "")]
        return {"samples": samples, "number": 1} if samples else math.nan


@functools.cache
def all_tracked() -> dict[str, Tracked]:
    found = []
    for row in history().rows:
        if row.target and not row.variant:
            # A timing that hangs or crashes must show too, but its wall time means nothing.
            common = (*SHARES, *(() if row.is_timing else _BUILT_IN))
            found += [Tracked(row, what) for what in (*common, *row.metric_names())]
    return {series.name: series for series in reversed(found)}


def _benchmark(series: Tracked) -> Callable[[], Value]:
    def track() -> Value:
        return series.value(version_of(os.environ["ASV_COMMIT"]), this_machine()["id"])

    row = series.row
    track.__dict__.update(
        benchmark_name=series.name,
        pretty_name=f"{series.subject}: {series.quantity}",
        pretty_source=f"jaxrepro run {row.repro} --config {row.config_name}",
        unit=series.unit,
        version=row.recipe,  # an edited script starts a new series
    )
    return track


def benchmark_functions() -> dict[str, Callable[[], Value]]:
    return {_identifier(name): _benchmark(series) for name, series in all_tracked().items()}
