"""What changes from one release to another, by the stored runs."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Literal

from jaxrepro.endings import Outcome
from jaxrepro.errors import JaxreproError
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.matrix import Cell, Matrix, Row, Run
from jaxrepro.history.sittings import REFERENCE, against_reference, spread_between_neighbours
from jaxrepro.runner.record import NO_JAX
from jaxrepro.stats.paired import Estimate, geometric_mean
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
    machine: str
    estimate: Estimate | None = None  # if both sides were just timed in turns
    libraries: Sequence[str] = ()  # whose versions changed along with jax's

    @property
    def ratio(self) -> float:
        if self.estimate:
            return self.estimate.ratio.value
        return statistics.median(self.after) / statistics.median(self.before)


@dataclass
class Comparison:
    bugs: list[BugChange] = field(default_factory=list)
    timings: list[TimingChange] = field(default_factory=list)
    outcomes_compared: int = 0
    timings_compared: int = 0
    one_sided: list[Row] = field(default_factory=list)  # ran on only one of the two
    # The rest is of a comparison that was measured now.
    is_measured: bool = False
    alike: list[TimingChange] = field(default_factory=list)
    in_doubt: list[TimingChange] = field(default_factory=list)
    skipped: list[tuple[Row, str]] = field(default_factory=list)  # with the reason
    troubles: list[JaxreproError] = field(default_factory=list)

    def phase_means(self) -> dict[str, tuple[Ratio, int]]:
        """Each metric's geometric mean over the workloads, moved or not, and their number."""
        ratios = defaultdict[str, list[Ratio]](list)
        for timing in (*self.timings, *self.alike, *self.in_doubt):
            if timing.estimate and timing.row.is_workload:
                ratios[timing.metric].append(timing.estimate.ratio)
        return {metric: (geometric_mean(each), len(each)) for metric, each in ratios.items()}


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


def bug_change(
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


def _through_reference(row: Row, old: str, new: str) -> Iterator[tuple[TimingChange, Spread]]:
    """Both are given at the pace of the one machine that has timed the reference most."""
    reference = row.cells.get(REFERENCE, Cell())
    machines = Counter(run.machine for run in reference.runs if run.sitting)
    for (machine, _), metric in product(machines.most_common(1), row.metric_names()):
        ratios, samples = against_reference(row, metric), reference.samples(metric, machine)
        if old in ratios and new in ratios and samples:
            before, after = ([ratios[each] * statistics.median(samples)] for each in (old, new))
            yield (
                TimingChange(row, metric, before, after, machine),
                spread_between_neighbours(ratios),
            )


def _on_one_machine(
    row: Row, before: Cell, after: Cell, others: list[Cell], preferred: str
) -> Iterator[tuple[TimingChange, Spread]]:
    machines = preferred, *sorted({run.machine for run in before.runs})
    has_both = (m for m in machines if all(cell.passes(m, alone=True) for cell in (before, after)))
    # A benchmark's wall time is its set-up and its loops' fixed length, and means nothing.
    built_in = () if row.is_timing else ("wall_s", "peak_rss_mb")
    for machine, metric in product(islice(has_both, 1), (*built_in, *row.metric_names())):
        groups = [cell.samples(metric, machine, alone=True) for cell in (before, after, *others)]
        if groups[0] and groups[1]:
            yield TimingChange(row, metric, groups[0], groups[1], machine), Spread.pooled(groups)


def compare(matrix: Matrix, old: str, new: str, this_machine: str) -> Comparison:
    """A release against itself compares its last two sweeps, which shows the noise."""
    result = Comparison()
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
            result.bugs += filter(None, [bug_change(row, was, now, (old, new))])
            result.bugs += filter(None, [_cost_change(row, old, new)])
        elif was or now:
            result.one_sided.append(row)
        others = [cell for release, cell in row.cells.items() if release not in (old, new)]
        paired = list(_through_reference(row, old, new)) if row.is_workload and old != new else []
        timed += paired or _on_one_machine(row, before, after, others, this_machine)

    typical = Spread.pooled(side for pair, _ in timed for side in (pair.before, pair.after))
    result.timings_compared = len(timed)
    result.timings = [
        pair for pair, own in timed if has_moved(pair.before, pair.after, own.steadied(typical))
    ]
    return result
