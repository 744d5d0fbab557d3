"""A timing's one estimate, fitted to all its sittings. docs/timings.md explains the method."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from jaxrepro.programs.endings import Outcome
from jaxrepro.search.stats.levels import Levels, Reading, fit_levels
from jaxrepro.search.stats.ratios import Ratio, Spread
from jaxrepro.track.history.matrix import Row, Run
from jaxrepro.track.history.series import CONFIDENCE, LEAST_RATIO, Series, Step, cells_in_order

STEP_CONFIDENCE, MAX_SITTINGS = 0.99, 3
HALF_A_STEP = math.sqrt(LEAST_RATIO)


@dataclass(frozen=True, eq=False)
class FittedSeries(Series):
    """Levels at the pace of one machine. Among so many releases some jump is bound to be luck,
    so no change is confirmed that rests on one measurement."""

    levels: Levels
    readings: dict[str, dict[str, float]]  # by release and then by group, in the order of time
    pace: float  # the logarithm of that machine's

    def ratio(self, old: str, new: str) -> Ratio:
        return self.levels.ratio(old, new)

    def error(self, release: str) -> float:
        return self.levels.error(release)

    @property
    def corrected(self) -> dict[str, float]:
        seen = {
            each.release: each.value * math.exp(self.pace - self.levels.logs[each.group])
            for each in self.levels.disturbed
        }
        return {
            release: value
            for release, value in seen.items()
            if Ratio.of_medians([value], self.samples[release]).is_change(LEAST_RATIO)
        }

    def step(self, old: str, new: str) -> Step:
        """Judge a step by the sittings after those that made it a suspect."""
        before, after = self.readings[old], self.readings[new]
        first = next(iter(before)), next(iter(after))
        moves = [after[k] / before[k] for k in before if k in after and k not in first]
        rises, is_sure, holds = self._rises(old, new), False, True
        if moves:
            afresh = Ratio.of_medians([1] * len(moves), moves, self.spread)
            holds = afresh.is_change(LEAST_RATIO) and (afresh.value > 1) == rises
            is_sure = holds and afresh.is_change(LEAST_RATIO, STEP_CONFIDENCE)
        at_best = Ratio.of_medians(
            self.samples[old] * MAX_SITTINGS, self.samples[new] * MAX_SITTINGS, self.spread
        )
        can_be_sure = len(moves) < MAX_SITTINGS and at_best.is_change(LEAST_RATIO, STEP_CONFIDENCE)
        return Step(self, old, new, is_sure, wants_a_sitting=holds and can_be_sure and not is_sure)

    def confirms(self, old: str, new: str, typical: Spread) -> bool:
        if step := next((s for s in self.steps if {s.old, s.new} == {old, new}), None):
            return step.is_confirmed
        order = self.levels.releases
        first, last = sorted((old, new), key=order.index)
        between = order[order.index(first) + 1 : order.index(last) + 1]
        by_steps = math.prod(step.ratio for step in self.confirmed_steps if step.new in between)
        if (by_steps if self._rises(first, last) else 1 / by_steps) >= LEAST_RATIO:
            return True
        is_sure = self.ratio(old, new).is_change(LEAST_RATIO, CONFIDENCE)
        return is_sure and self._is_borne_out(old, new) and self._is_borne_out(new, old)

    def _rises(self, old: str, new: str) -> bool:
        return self.medians[new] > self.medians[old]

    @cached_property
    def _times_measured(self) -> Counter[str]:
        return Counter(each.release for each in self.levels.trusted)

    def _is_borne_out(self, release: str, other: str) -> bool:
        """Whether a second sitting, or a neighbour, shows a release's difference from `other`."""
        place = self.levels.releases.index(release)
        return self._times_measured[release] > 1 or any(
            self.ratio(other, each).is_change(HALF_A_STEP)
            and self._rises(other, each) == self._rises(other, release)
            for each in self.levels.releases[max(place - 1, 0) : place + 2]
            if each != release
        )


def _group_of(run: Run) -> str:
    """Name the runs that are taken to share the machine's pace."""
    return f"{run.machine} {run.sitting or run.sweep}"


def _fitted(row: Row, metric: str) -> FittedSeries | None:
    cells, values = cells_in_order(row), defaultdict[tuple[str, str], list[float]](list)
    timed = ((run, release) for release, cell in cells.items() for run in cell.runs if run.alone)
    machines = {}
    for run, release in sorted(timed, key=lambda pair: pair[0].started):
        if run.outcome == Outcome.PASS and run.values.get(metric, 0) > 0:
            values[_group_of(run), release].append(run.values[metric])
            machines[_group_of(run)] = run.machine
    sizes = Counter(group for group, _ in values)
    readings = [
        Reading(*key, statistics.median(v)) for key, v in values.items() if sizes[key[0]] > 1
    ]
    if not (levels := fit_levels(readings, list(cells))):
        return None
    ((machine, _),) = Counter(machines[each.group] for each in levels.trusted).most_common(1)
    pace = statistics.median(
        levels.logs[each.group] for each in levels.trusted if machines[each.group] == machine
    )
    by_release = defaultdict[str, dict[str, float]](dict)
    for group, release, value in readings:
        by_release[release][group] = value
    samples = {release: [math.exp(levels.logs[release] + pace)] for release in levels.releases}
    return FittedSeries(row, metric, machine, samples, levels.spread, levels, by_release, pace)


def fitted_series(row: Row) -> Iterator[FittedSeries]:
    """Give a series for each metric of a timing, if it has been measured on enough releases."""
    fits = (_fitted(row, metric) for metric in row.metric_names() if row.is_timing)
    return filter(None, fits)
