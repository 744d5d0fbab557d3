"""What changes from one release to another, by the stored runs."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from packaging.version import Version

from jaxrepro.endings import Outcome
from jaxrepro.errors import JaxreproError
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.matrix import Cell, Matrix, Row, Run
from jaxrepro.history.series import Comparable, Series
from jaxrepro.runner.record import NO_JAX
from jaxrepro.stats.paired import Estimate, geometric_mean
from jaxrepro.stats.ratios import Ratio, Spread

# Samples of one sweep share the machine's mood, which their spread cannot show.
LEAST_RATIO = 1.3
_NEARLY = LEAST_RATIO - 1e-6  # below this no test is needed, and most timings are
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


def _verdicts(row: Row, old: str, new: str, machine: str) -> tuple[list[Run], list[Run]]:
    """From one machine where it has both, so that the release is all that differs."""
    before, after = row.cells.get(old, Cell()), row.cells.get(new, Cell())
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


def bug_changes(row: Row, old: str, new: str, machine: str) -> list[BugChange] | None:
    """None unless it ran on both."""
    was, now = _verdicts(row, old, new, machine)
    if not (was and now):
        return None
    cost = None if Version(old) == Version(new) else _cost_change(row, old, new)
    return list(filter(None, (bug_change(row, was, now, (old, new)), cost)))


def moved_between(timed: Sequence[Series], old: str, new: str) -> list[Series]:
    sides = (each.spreads[r] for each in timed for r in (old, new) if r in each.spreads)
    typical = sum(sides, Spread())
    return [
        each
        for each in timed
        if not 1 / _NEARLY < each.medians[new] / (each.medians[old] or 1) < _NEARLY
        and has_moved(each.samples[old], each.samples[new], each.spread.steadied(typical))
    ]


def _as_two_releases(row: Row, release: str) -> Row:
    """Its last two sweeps, under two spellings of the release's number."""
    earlier, later = _last_two_sweeps(row.cells.get(release, Cell()))
    for cell in (earlier, later):  # a ratio to the reference is not that of one sweep
        cell.runs = [run._replace(sitting="") for run in cell.runs]
    return replace(row, cells=row.cells | {f"v{release}": earlier, release: later})


def compare(matrix: Matrix, old: str, new: str, this_machine: str) -> Comparison:
    """A release against itself compares its last two sweeps, which shows the noise."""
    rows, result, timed = matrix.rows, Comparison(), list[Series]()
    if old == new:
        rows, old = [_as_two_releases(row, new) for row in rows], f"v{new}"
    for row in (row for row in rows if NO_JAX not in row.cells):
        if (changes := bug_changes(row, old, new, this_machine)) is not None:
            result.outcomes_compared += 1
            result.bugs += changes
        elif any(_verdicts(row, old, new, this_machine)):
            result.one_sided.append(row)
        timed += Comparable(row, this_machine).between(old, new)
    result.timings_compared = len(timed)
    result.timings = [
        TimingChange(each.row, each.metric, each.samples[old], each.samples[new], each.machine)
        for each in moved_between(timed, old, new)
    ]
    return result
