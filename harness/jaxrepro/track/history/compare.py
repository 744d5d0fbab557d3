"""What changes from one release to another, by the stored runs."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from packaging.version import Version

from jaxrepro.programs.endings import Outcome
from jaxrepro.run.record import NO_JAX
from jaxrepro.search.stats.paired import Estimate, geometric_mean
from jaxrepro.search.stats.ratios import Ratio, Spread
from jaxrepro.system.errors import JaxreproError
from jaxrepro.track.history.costs import measured_cost
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Cell, Matrix, Row, Run
from jaxrepro.track.history.series import Series

UNTESTED = "untested"


@dataclass(frozen=True)
class BugChange:
    change: Literal["comes", "goes", "differs", "stays", "bug on one", "passes on one"]
    row: Row
    before: str
    after: str

    @property
    def is_one_sided(self) -> bool:
        """Whether the runs of one of the two releases are missing, or cannot show the bug."""
        return self.change in ("bug on one", "passes on one")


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
    one_sided: list[BugChange] = field(default_factory=list)
    unconfirmed: list[TimingChange] = field(default_factory=list)  # stored values that differ
    # The rest is of a comparison that was measured now.
    is_measured: bool = False
    alike: list[TimingChange] = field(default_factory=list)
    in_doubt: list[TimingChange] = field(default_factory=list)
    skipped: list[tuple[Row, str]] = field(default_factory=list)  # with the reason
    troubles: list[JaxreproError] = field(default_factory=list)

    def phase_means(self) -> dict[str, tuple[Ratio, int]]:
        """Give each metric's geometric mean over the workloads, moved or not, and their number."""
        ratios = defaultdict[str, list[Ratio]](list)
        for timing in (*self.timings, *self.alike, *self.in_doubt):
            if timing.estimate and timing.row.is_workload:
                ratios[timing.metric].append(timing.estimate.ratio)
        return {metric: (geometric_mean(each), len(each)) for metric, each in ratios.items()}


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
    """Take both releases' runs from one machine if possible, so that only the release differs."""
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


def stated_text(row: Row, release: str) -> str:
    """Name the bug that a row's script states for a release. Empty if it states none."""
    config = row.config
    if row.variant or not config.is_bad_on(release):
        return ""
    return " or ".join(x.text for x in config.expectations(release) or config.costs_on(release))


def _what_is_known(row: Row, release: str, runs: list[Run]) -> str:
    cost, stated = measured_cost(row, release), stated_text(row, release)
    if cost and cost.shows:
        return cost.text
    seen = describe_runs(runs) or UNTESTED
    is_shown = any(run.outcome != Outcome.PASS for run in runs)
    return f"{seen}, but its script states {stated}" if stated and not is_shown else seen


def one_sided_change(row: Row, before: list[Run], after: list[Run]) -> BugChange:
    """Describe a row that has runs that count on only one side."""
    texts = (describe_runs(runs) or UNTESTED for runs in (before, after))
    fails = any(run.outcome != Outcome.PASS for run in (*before, *after))
    return BugChange("bug on one" if fails else "passes on one", row, *texts)


def bug_changes(row: Row, old: str, new: str, machine: str) -> list[BugChange]:
    """List how a row's bugs change, and those that could not be compared."""
    was, now = _verdicts(row, old, new, machine)
    if was and now:
        cost = None if Version(old) == Version(new) else _cost_change(row, old, new)
        if found := list(filter(None, (bug_change(row, was, now, (old, new)), cost))):
            return found
    texts = _what_is_known(row, old, was), _what_is_known(row, new, now)
    is_stated = [bool(stated_text(row, release)) for release in (old, new)]
    if bool(was) != bool(now):
        change = one_sided_change(row, was, now).change
        return [BugChange("bug on one" if any(is_stated) else change, row, *texts)]
    return [BugChange("bug on one", row, *texts)] if row.cells and sum(is_stated) == 1 else []


def differences(timed: Sequence[Series], old: str, new: str) -> tuple[list[Series], list[Series]]:
    """Give the series whose two values differ: those that are confirmed, and the others."""
    sides = (each.spreads[r] for each in timed for r in (old, new) if r in each.spreads)
    typical, differing = sum(sides, Spread()), [s for s in timed if s.differs(old, new)]
    confirmed = [each for each in differing if each.confirms(old, new, typical)]
    return confirmed, [each for each in differing if each not in confirmed]


def _as_two_releases(row: Row, release: str) -> Row:
    """Treat a release's last two sweeps as two releases, under two spellings of its number."""
    earlier, later = _last_two_sweeps(row.cells.get(release, Cell()))
    return replace(row, cells=row.cells | {f"v{release}": earlier, release: later})


def compare(matrix: Matrix, old: str, new: str, this_machine: str) -> Comparison:
    """Compare two releases. One against itself compares its last two sweeps, to show the noise."""
    rows = matrix.rows
    if old == new:
        rows, old = [_as_two_releases(row, new) for row in rows], f"v{new}"
    return compare_rows([Estimates(row, this_machine) for row in rows], old, new, this_machine)


def compare_rows(rows: Sequence[Estimates], old: str, new: str, this_machine: str) -> Comparison:
    result, timed, with_itself = Comparison(), list[Series](), Version(old) == Version(new)
    for row, estimates in ((each.row, each) for each in rows if NO_JAX not in each.row.cells):
        result.outcomes_compared += all(_verdicts(row, old, new, this_machine))
        for each in bug_changes(row, old, new, this_machine):
            (result.one_sided if each.is_one_sided else result.bugs).append(each)
        timed += (estimates.on_one_machine if with_itself else estimates.between)(old, new)
    result.timings_compared = len(timed)
    result.timings, result.unconfirmed = (
        [TimingChange(s.row, s.metric, s.samples[old], s.samples[new], s.machine) for s in some]
        for some in differences(timed, old, new)
    )
    return result
