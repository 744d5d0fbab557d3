"""Fold the store into rows and cells. Reports, comparisons and asv all read this one view."""

import pickle
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.facts import WORKLOAD, Config
from jaxrepro.programs.targets import Target
from jaxrepro.run.record import BUILT_IN_METRICS, NO_JAX, Record, values_of
from jaxrepro.run.store.currency import CurrentRuns
from jaxrepro.run.sweep.judge import why_pass_says_nothing
from jaxrepro.system.machine import Machine

MAX_EXAMPLES = 5


class Run(NamedTuple):
    """The few fields of a record that are kept for every run."""

    id: str
    started: str
    machine: str
    sweep: str
    alone: bool
    outcome: Outcome
    kind: str | None
    values: dict[str, float]  # wall_s, cpu_s, peak_rss_mb and the script's metrics
    excuse: str = ""  # why this pass says nothing of the stated bug
    sitting: str = ""


def run_of(record: Record, config: Config) -> Run:
    return Run(
        record["id"],
        record["started"],
        record["machine"]["id"],
        record.get("sweep", ""),
        record["alone"],
        record["outcome"],
        record["kind"],
        values_of(record),
        why_pass_says_nothing(config, record),
        record.get("sitting", ""),
    )


@dataclass
class Cell:
    runs: list[Run] = field(default_factory=list)
    # The latest record of each way in which it ended, packed: a fraction of the memory.
    examples: dict[str, bytes] = field(default_factory=dict)

    def counted(self, machine: str | None = None) -> list[Run]:
        """Give the runs that count for this cell.

        A skip says nothing once the job has run somewhere, such as on a machine with a GPU.

        Nor does a pass on a processor that cannot show the bug.
        """
        runs = [run for run in self.runs if machine in (None, run.machine)]
        ran = [run for run in runs if run.outcome != Outcome.SKIP]
        return [run for run in ran if not run.excuse] or ran or runs

    def endings(self) -> Counter[tuple[Outcome, str | None]]:
        return Counter((run.outcome, run.kind) for run in self.counted())

    def samples(self, metric: str, machine: str, *, alone: bool = False) -> list[float]:
        return [
            run.values[metric] for run in self.passes(machine, alone=alone) if metric in run.values
        ]

    def passes(self, machine: str, *, alone: bool = False) -> list[Run]:
        """Runs that had the cores alone are never pooled with runs that shared them."""
        passes = [
            run for run in self.runs if run.machine == machine and run.outcome == Outcome.PASS
        ]
        apart = [run for run in passes if run.alone]
        return apart if apart or alone else passes


@dataclass
class Row:
    repro: str
    config_name: str
    variant: str
    recipe: str
    target: Target | None = None  # None for a user's script or command
    config: Config = field(default_factory=Config)
    cells: dict[str, Cell] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.config_name} + {self.variant}" if self.variant else self.config_name

    @property
    def benchmark_group(self) -> str:
        """What the names of its asv benchmarks begin with."""
        parts = [self.repro, self.config_name]
        if self.is_timing:
            parts = ["timing", *parts[: 1 if self.config_name == "default" else 2]]
        return ".".join(re.sub(r"\W", "_", part, flags=re.ASCII) for part in parts)

    @property
    def is_timing(self) -> bool:
        return self.target is not None and self.target.origin == "timing"

    @property
    def is_workload(self) -> bool:
        return self.is_timing and WORKLOAD in self.config.tags

    def metric_names(self) -> list[str]:
        """The script's own, stated or seen."""
        stated = self.target.facts.metrics if self.target else ()
        seen = (name for cell in self.cells.values() for run in cell.runs for name in run.values)
        return [name for name in dict.fromkeys((*stated, *seen)) if name not in BUILT_IN_METRICS]


class Matrix:
    def __init__(self, targets: Iterable[Target], *, keep_examples: bool = False) -> None:
        self.machines: dict[str, Machine] = {}
        self.outdated = 0  # runs of a reproducer whose code or configuration has changed since
        self._keep_examples = keep_examples
        self._current = {
            (target.name, config.name): CurrentRuns(target, config)
            for target in targets
            for config in target.facts.configs
        }
        self._stated = {
            names: Row(*names, "", current.recipe, current.target, current.config)
            for names, current in self._current.items()
        }
        self._rows = {(r.repro, r.config_name, "", r.recipe): r for r in self._stated.values()}

    @property
    def rows(self) -> list[Row]:
        """In the corpus's order, each variant after its configuration, the user's own last."""
        order = {key: index for index, key in enumerate(self._stated)}
        return sorted(
            self._rows.values(),
            key=lambda r: (order.get((r.repro, r.config_name), len(order)), r.repro, r.label),
        )

    def extend(self, records: Iterable[Record]) -> "Matrix":
        for record in records:
            self.add(record)
        return self

    def add(self, record: Record) -> None:
        if record["origin"] == "library":  # `watch` reports these by cause
            return
        names = record["repro"], record["config"]
        if (stated := self._stated.get(names)) and record not in self._current[names]:
            self.outdated += 1
            return
        key = *names, record["variant"], stated.recipe if stated else record["recipe"]
        if (row := self._rows.get(key)) is None:
            row = self._rows[key] = Row(*key, stated.target, stated.config) if stated else Row(*key)
        self.machines[record["machine"]["id"]] = record["machine"]
        cell = row.cells.setdefault(record["jax"] or NO_JAX, Cell())
        cell.runs.append(run_of(record, row.config))
        if self._keep_examples:
            ending = record["signature"] or record["outcome"]
            if ending in cell.examples or len(cell.examples) < MAX_EXAMPLES:
                cell.examples[ending] = pickle.dumps(record)

    def has_run(self, releases: Sequence[str], machine: str) -> bool:
        """Whether a machine has run something on each of these releases."""
        rows = self._rows.values()
        ran = {name for row in rows for name, cell in row.cells.items() if cell.counted(machine)}
        return ran >= set(releases)
