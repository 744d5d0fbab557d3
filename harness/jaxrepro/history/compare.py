"""What changes from one release to another, by the stored runs."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from jaxrepro.endings import Outcome
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.matrix import Cell, Matrix, Row, Run
from jaxrepro.runner.record import NO_JAX
from jaxrepro.stats.ratios import Ratio, Spread

# Samples of one sweep share the machine's mood, which their spread cannot show.
LEAST_RATIO = 1.3
CONFIDENCE = 0.998  # a comparison tests dozens of metrics at once


@dataclass(frozen=True)
class BugChange:
    change: Literal["comes", "goes", "differs", "stays"]
    row: Row
    before: str
    after: str


@dataclass(frozen=True)
class TimingChange:
    row: Row
    metric: str
    before: list[float]
    after: list[float]

    @property
    def ratio(self) -> float:
        return statistics.median(self.after) / statistics.median(self.before)


@dataclass
class Comparison:
    machine: str | None  # whose timings were compared
    bugs: list[BugChange] = field(default_factory=list)
    timings: list[TimingChange] = field(default_factory=list)
    outcomes_compared: int = 0
    timings_compared: int = 0
    one_sided: list[Row] = field(default_factory=list)  # ran on only one of the two


def has_moved(before: Sequence[float], after: Sequence[float], spread: Spread) -> bool:
    if min(*before, *after) <= 0:
        return False
    return Ratio.of_medians(before, after, spread).is_change(LEAST_RATIO, CONFIDENCE)


def describe_runs(runs: list[Run]) -> str:
    counts = Counter(f"{run.outcome} ({run.kind})" if run.kind else run.outcome for run in runs)
    return ", ".join(f"{text} {count}/{len(runs)}" for text, count in counts.most_common())


def _last_two_sweeps(cell: Cell) -> tuple[Cell, Cell]:
    order = dict.fromkeys(run.sweep for run in sorted(cell.runs, key=lambda run: run.started))
    earlier, later = [None, None, *order][-2:]
    return (
        Cell([run for run in cell.runs if run.sweep == earlier]),
        Cell([run for run in cell.runs if run.sweep == later]),
    )


def _verdicts(before: Cell, after: Cell, machine: str) -> tuple[list[Run], list[Run]]:
    """From one machine where it has both, so that the release is all that differs."""
    for source in (machine, *sorted({run.machine for run in before.runs}), None):
        sides = [
            [r for r in cell.counted(source) if r.outcome != Outcome.SKIP and not r.excuse]
            for cell in (before, after)
        ]
        if all(sides):
            break
    return sides[0], sides[1]


def _bug_change(
    row: Row, before: list[Run], after: list[Run], releases: tuple[str, str]
) -> BugChange | None:
    was, now = (
        {(r.outcome, r.kind) for r in runs if r.outcome != Outcome.PASS} for runs in (before, after)
    )
    texts = describe_runs(before), describe_runs(after)
    # A few lucky passes neither bring nor cure a bug that is stated to be flaky on both.
    flaky = all(any(known.flaky for known in row.config.expectations(jax)) for jax in releases)
    if flaky and not row.variant and (was or now):
        return BugChange("stays", row, *texts)
    if was and now:
        return BugChange("stays" if was & now else "differs", row, *texts)
    return BugChange("comes" if now else "goes", row, *texts) if was or now else None


def _cost_change(row: Row, old: str, new: str) -> BugChange | None:
    was, now = measured_cost(row, old), measured_cost(row, new)
    if not (was and now and (was.shows or now.shows)):
        return None
    if was.shows and now.shows:
        return BugChange("stays", row, was.text, now.text)
    return BugChange("comes" if now.shows else "goes", row, was.text, now.text)


def _timing_pairs(row: Row, before: Cell, after: Cell, machine: str) -> Iterator[TimingChange]:
    # A benchmark's wall time is its set-up and its loops' fixed length, and means nothing.
    built_in = () if row.is_timing else ("wall_s", "peak_rss_mb")
    for metric in (*built_in, *row.metric_names()):
        old, new = (cell.samples(metric, machine, alone=True) for cell in (before, after))
        if old and new:
            yield TimingChange(row, metric, old, new)


def compare(matrix: Matrix, old: str, new: str, this_machine: str) -> Comparison:
    """A release against itself compares its last two sweeps, which shows the noise."""
    result = Comparison(matrix.machine_with((old, new), this_machine, timed=True))
    timed: list[tuple[TimingChange, Spread]] = []
    for row in matrix.rows:
        if NO_JAX in row.cells:
            continue
        before, after = row.cells.get(old, Cell()), row.cells.get(new, Cell())
        if old == new:
            before, after = _last_two_sweeps(after)
        was, now = _verdicts(before, after, this_machine)
        if was and now:
            result.outcomes_compared += 1
            result.bugs += filter(None, [_bug_change(row, was, now, (old, new))])
            result.bugs += filter(None, [_cost_change(row, old, new)])
        elif was or now:
            result.one_sided.append(row)
        if (machine := result.machine) is None:
            continue
        others = [cell for release, cell in row.cells.items() if release not in (old, new)]
        for pair in _timing_pairs(row, before, after, machine):
            groups = [cell.samples(pair.metric, machine, alone=True) for cell in others]
            timed.append((pair, Spread.pooled([*groups, pair.before, pair.after])))

    typical = Spread.pooled(side for pair, _ in timed for side in (pair.before, pair.after))
    result.timings_compared = len(timed)
    result.timings = [
        pair for pair, own in timed if has_moved(pair.before, pair.after, own.steadied(typical))
    ]
    return result
