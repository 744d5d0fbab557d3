"""The workloads' history: ratios through a reference release, and the steps in them."""

import math
import random

import pytest

from conftest import ROOT
from jaxrepro.endings import Outcome
from jaxrepro.history.load import load_matrix
from jaxrepro.history.matrix import Cell, Row, Run
from jaxrepro.history.sittings import REFERENCE, against_reference
from jaxrepro.history.steps import MAX_SITTINGS, steps_in
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table
from jaxrepro.store.files import Store

RELEASES = [release.version for release in select(load_table(), "0.4.18..0.12.1")]
WORKLOADS = [
    row
    for row in load_matrix(Store(ROOT / "results").history).rows
    if row.is_workload and row.config_name == "default"
]


def sit(row, rng, seconds):
    """One sitting, on a day when the machine is up to five times slower."""
    pace, sitting = rng.uniform(1, 5), f"{sum(len(cell.runs) for cell in row.cells.values()):04}"
    for release, value in seconds.items():
        values = {"run_s": value * pace * math.exp(rng.gauss(0, 0.02))}
        run = Run("", sitting, "m", "", True, Outcome.PASS, None, values, sitting=sitting)
        row.cells.setdefault(release, Cell()).runs.append(run)


@pytest.mark.parametrize("seed", range(10))
def test_only_a_step_that_shows_again_is_confirmed_whatever_the_machines_pace(seed):
    rng, row = random.Random(seed), Row("workload", "default", "", "")
    edge, disturbed = rng.randrange(1, 10), RELEASES[rng.randrange(12, 24)]
    truth = {release: 1 + (index >= edge) for index, release in enumerate(RELEASES)}
    for start in range(0, len(RELEASES), 12):
        group = [*RELEASES[start : start + 12], REFERENCE]
        sit(row, rng, {name: truth[name] * (3 if name == disturbed else 1) for name in group})
    assert len(suspects := list(steps_in(row))) == 3
    assert not any(step.is_confirmed for step in suspects)

    for _ in range(MAX_SITTINGS):
        for step in list(steps_in(row)):
            if step.wants_a_sitting:
                sit(row, rng, {name: truth[name] for name in (step.old, step.new)})
    (step,) = (each for each in steps_in(row) if each.is_confirmed)
    assert (step.old, step.new) == (RELEASES[edge - 1], RELEASES[edge])
    assert step.afresh.value == pytest.approx(2, rel=0.12)


@pytest.mark.parametrize("row", WORKLOADS, ids=lambda row: row.repro)
def test_each_phase_has_a_ratio_on_every_release_where_the_workload_runs(row):
    runs_on = {name for name in RELEASES if row.cells[name].endings()[Outcome.PASS, None]}
    assert len(runs_on) >= 35 and RELEASES[-1] in runs_on
    for metric in ("trace_s", "compile_s", "run_s", "peak_mb"):
        assert against_reference(row, metric).keys() >= runs_on
