"""The timings' history: one estimate from all sittings, and the steps in it."""

import math
import random
from itertools import pairwise

import pytest

from conftest import ROOT
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.endings import Outcome
from jaxrepro.programs.targets import find_target
from jaxrepro.run.store.files import Store
from jaxrepro.track.history.compare import compare_rows, differences
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.fitted import MAX_SITTINGS, fitted_series
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.history.matrix import Cell, Row, Run
from jaxrepro.track.history.steps import standing_rises
from jaxrepro.track.site.cells import regressions

REFERENCE = "0.8.2"
RELEASES = [release.version for release in select(load_table(), "0.4.18..0.12.2")]
TIMINGS = {
    row.repro: Estimates(row)
    for row in load_matrix(Store(ROOT / "results").history).rows
    if row.is_timing and row.label == "default"
}
WORKLOADS = [each for each in TIMINGS.values() if each.row.is_workload]
seeds = pytest.mark.parametrize("seed", range(10))


class History:
    """A made-up workload, timed in sittings on days when the machine is up to five times slower."""

    def __init__(self, seed, truth, noise=0.02):
        self.rng, self.truth, self.noise = random.Random(seed), truth, noise
        self.row = Row("workload", "default", "", "", find_target("lstm_scan"))

    def sit(self, releases, disturbed=()):
        pace = self.rng.uniform(1, 5)
        sitting = f"{sum(len(cell.runs) for cell in self.row.cells.values()):04}"
        for release in dict.fromkeys(releases):
            luck = math.exp(self.rng.gauss(0, self.noise)) * (3 if release in disturbed else 1)
            values = {"run_s": self.truth(RELEASES.index(release)) * pace * luck}
            run = Run("", sitting, "m", "", True, Outcome.PASS, None, values, sitting=sitting)
            self.row.cells.setdefault(release, Cell()).runs.append(run)

    def sweep(self, disturbed=()):
        for start in range(0, len(RELEASES), 12):
            self.sit([*RELEASES[start : start + 12], REFERENCE], disturbed)
        return self

    def confirm(self):
        for _ in range(MAX_SITTINGS):
            for step in (each for each in self.series.steps if each.wants_a_sitting):
                self.sit([step.old, step.new])
        return self

    @property
    def series(self):
        (series,) = fitted_series(self.row)
        return series


@seeds
def test_only_a_step_that_shows_again_is_confirmed_and_a_refuted_point_is_corrected(seed):
    edge, disturbed = 1 + seed % 9, RELEASES[13 + seed]
    history = History(seed, lambda place: 1 + (place >= edge)).sweep([disturbed])
    series = history.series
    assert len(series.steps) == 3 and not series.confirmed_steps
    assert differences([series], RELEASES[-1], disturbed) == ([], [series])

    series = history.confirm().series
    (step,) = series.steps
    assert (step.old, step.new, step.is_confirmed) == (RELEASES[edge - 1], RELEASES[edge], True)
    assert step.ratio == pytest.approx(2, rel=0.1)
    assert list(series.corrected) == [disturbed]
    assert differences([series], RELEASES[-1], disturbed) == ([], [])
    assert differences([series], RELEASES[0], RELEASES[-1]) == ([series], [])


@seeds
def test_a_disturbed_reference_does_not_move_the_releases_that_sat_with_it(seed):
    history = History(seed, lambda place: 1)
    for start in range(0, len(RELEASES), 12):
        history.sit([*RELEASES[start : start + 12], REFERENCE], [REFERENCE] * (start == 12))
    assert not history.series.confirmed_steps
    assert not history.confirm().series.steps


@seeds
def test_noise_alone_confirms_nothing_and_the_intervals_hold_the_truth(seed):
    series = History(seed, lambda place: 1, noise=0.1).sweep().confirm().series
    assert not series.confirmed_steps
    level = math.exp(sum(map(math.log, series.medians.values())) / len(RELEASES))
    ends = [series.interval(release, 0.95) for release in RELEASES]
    assert sum(low <= level <= high for low, high in ends) >= 0.8 * len(RELEASES)


def test_a_slow_drift_is_a_confirmed_change_without_any_step():
    series = History(0, lambda place: 1.02**place).sweep().confirm().series
    assert not series.steps
    assert differences([series], RELEASES[0], RELEASES[-1]) == ([series], [])


@seeds
def test_the_fastest_release_ties_with_its_equals_and_no_other(seed):
    series = History(seed, lambda place: 1 if 14 <= place < 20 else 1.25).sweep().series
    assert len(ties := set(series.best_and_ties())) >= 3 and ties <= set(RELEASES[14:20])


def test_a_rise_stands_until_it_is_undone_and_the_grid_follows_the_steps():
    def truth(place):
        return 10 if 5 <= place < 8 else 4 if 8 <= place < 10 else 1.6 if place >= 40 else 1

    history = History(0, truth).sweep().confirm()
    assert [step.new for step in standing_rises(history.series)] == [RELEASES[40]]
    assert regressions(Estimates(history.row)).keys() == set(RELEASES[5:10])


@pytest.mark.parametrize("timing", WORKLOADS, ids=lambda each: each.row.repro)
def test_each_phase_has_a_value_on_every_release_where_the_workload_runs(timing):
    runs_on = {name for name in RELEASES if timing.row.cells[name].endings()[Outcome.PASS, None]}
    assert len(runs_on) >= 35 and RELEASES[-1] in runs_on
    assert {each.metric for each in timing.fitted} == {"trace_s", "compile_s", "run_s", "peak_mb"}
    assert all(each.samples.keys() >= runs_on for each in timing.fitted)


def test_between_neighbours_compare_says_what_the_table_of_steps_says():
    steps = [s for each in TIMINGS.values() for series in each.fitted for s in series.steps]
    assert not any(step.wants_a_sitting for step in steps), "run `make history`"
    for old, new in pairwise(RELEASES):
        said = compare_rows(list(TIMINGS.values()), old, new, "").timings
        there = [s for s in steps if (s.old, s.new) == (old, new) and s.is_confirmed]
        assert {(t.row.repro, t.metric, t.ratio) for t in said} == {
            (s.row.repro, s.metric, s.ratio) for s in there
        }


def test_the_refuted_slowdown_of_the_transformer_is_gone():
    result = compare_rows([TIMINGS["transformer_train"]], "0.9.1", "0.10.0", "")
    assert (result.timings_compared, result.timings, result.unconfirmed) == (4, [], [])
