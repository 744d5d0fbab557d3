"""The scripts' claims against the committed runs."""

import re

import pytest

from conftest import ROOT
from jaxrepro.corpus.targets import load_corpus
from jaxrepro.history.load import load_matrix
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table
from jaxrepro.runner.record import NO_JAX
from jaxrepro.store.files import Store
from jaxrepro.sweep.judge import Judgement, judge_ending

CORPUS = load_corpus()
MATRIX = load_matrix(Store(ROOT / "results"))


def endings(row):
    for release, cell in row.cells.items():
        for ending in cell.endings():
            yield None if release == NO_JAX else release, *ending


@pytest.mark.parametrize("target", CORPUS, ids=lambda target: target.name)
def test_a_standing_rests_on_stored_runs(target):
    assert target.facts.title
    assert not re.search(r"^(from|import) jaxrepro", target.path.read_text(), re.MULTILINE)
    rows = [row for row in MATRIX.rows if row.repro == target.name and not row.variant]
    outcomes = {outcome for row in rows for _, outcome, _ in endings(row)}
    assert "pass" in outcomes
    if target.facts.standing != "watch":
        assert target.facts.standing in ("reproduced", "mechanism")
        assert outcomes - {"pass", "skip"}


def test_no_stored_run_contradicts_its_script():
    contradictions = [
        (row.repro, row.label, *ending)
        for row in MATRIX.rows
        if row.target and not row.variant
        for ending in endings(row)
        if judge_ending(row.config, *ending, "") is Judgement.SURPRISE
    ]
    assert contradictions == []


def test_the_history_covers_every_release():
    releases = {release.version for release in select(load_table(), "0.4.18..0.12.1")}
    for row in MATRIX.rows:
        if row.target and not row.variant and not row.config.opt_in_tags:
            assert NO_JAX in row.cells or releases <= row.cells.keys(), (row.repro, row.label)
