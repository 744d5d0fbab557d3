"""The history as asv shows it: one line for each benchmark, with the steps that the page has."""

import functools
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.track.asv_plugin.series import SHARES, Tracked, Value, all_tracked, history
from jaxrepro.track.history.estimates import Estimates, machines_by_breadth
from jaxrepro.track.history.series import Series
from jaxrepro.track.history.steps import standing_rises
from jaxrepro.track.site.cells import UNTESTED, mark_of

HISTORY = "history"  # asv takes it for a machine
_PASSES = (Outcome.PASS, "slowdown", "memory")


class Jump(NamedTuple):
    old: str
    new: str
    before: float
    after: float


@functools.cache
def releases() -> list[str]:
    return [release.version for release in load_table().releases]


@functools.cache
def _newest_that_has_run() -> str:
    ran = {release for row in history().rows for release in row.cells}
    return next((release for release in reversed(releases()) if release in ran), "0")


@dataclass(frozen=True)
class Line:
    tracked: Tracked
    estimates: Estimates

    @cached_property
    def series(self) -> Series | None:
        """None for a share, and for a reproducer's times and memory, which are only rough."""
        row, metric = self.tracked.row, self.tracked.metric
        if not (row.is_timing or any(cost.metric == metric for cost in row.config.costs)):
            return None
        return next((each for each in self.estimates.shown if each.metric == metric), None)

    @cached_property
    def values(self) -> dict[str, Value]:
        """The releases that have a value. Shares pool all machines; times never do."""
        tracked, found = self.tracked, dict[str, Value]()
        if self.series:
            found = {release: each * tracked.scale for release, each in self.series.medians.items()}
        elif machines := machines_by_breadth(tracked.row):
            machine = None if tracked.what in SHARES else machines[0]
            found = {release: tracked.value(release, machine) for release in releases()}
        return {
            release: value
            for release in releases()
            if isinstance(value := found.get(release, math.nan), dict) or not math.isnan(value)
        }

    @cached_property
    def _outcomes(self) -> dict[str, str]:
        row = self.tracked.row
        marks = {release: mark_of(row, release).outcome for release in self.values}
        return {release: outcome for release, outcome in marks.items() if outcome not in UNTESTED}

    def _jump(self, old: str, new: str) -> Jump:
        before, after = self.values[old], self.values[new]
        assert isinstance(before, float) and isinstance(after, float)
        return Jump(old, new, before, after)

    def jumps(self) -> list[Jump]:
        """List the confirmed steps, or the releases at which an outcome comes or goes."""
        if self.series:
            ends = [(step.old, step.new) for step in self.series.confirmed_steps]
        elif (what := self.tracked.what) in SHARES:
            shown = _PASSES if what == "passed" else SHARES[what]
            seen = {release: outcome in shown for release, outcome in self._outcomes.items()}
            ends = [(old, new) for old, new in pairwise(seen) if seen[old] != seen[new]]
        else:
            return []
        return [self._jump(*pair) for pair in ends if set(pair) <= self.values.keys()]

    def regressions(self) -> list[Jump]:
        """List the rises that still stand, or where a bug that is still there began."""
        row, newest = self.tracked.row, _newest_that_has_run()
        if row.config.role != "case" or self.tracked.what == "passed":
            return []
        if self.series:
            is_live = row.is_timing or row.config.is_bad_on(newest)
            standing = {step.new for step in standing_rises(self.series) if is_live}
            return [jump for jump in self.jumps() if jump.new in standing]
        if self.tracked.what not in SHARES:
            return []
        outcomes = self._outcomes
        last_pass = next((r for r in reversed(outcomes) if outcomes[r] in _PASSES), None)
        is_live = newest in outcomes or row.config.is_bad_on(newest)
        return [jump for jump in self.jumps() if is_live and jump.old == last_pass]


@functools.cache
def lines() -> dict[str, Line]:
    estimates = {id(row): Estimates(row) for row in history().rows}
    return {name: Line(each, estimates[id(each.row)]) for name, each in all_tracked().items()}


def listed_regressions(name: str) -> list[Jump]:
    """Give a benchmark's regressions, unless it only repeats a bug through a library."""
    line = lines()[name]
    return [] if line.tracked.row.config.through else line.regressions()
