"""The scripts' claims against the committed runs."""

import re
from collections import Counter

import pytest
from scripts.index import generated_docs

from conftest import ROOT
from jaxrepro.corpus.imports import neighbours
from jaxrepro.corpus.source import docstring_of, says_unreported
from jaxrepro.corpus.targets import load_corpus
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.load import load_matrix
from jaxrepro.releases.spec import select
from jaxrepro.releases.table import load_table
from jaxrepro.runner.record import BUILT_IN_METRICS, NO_JAX
from jaxrepro.store.files import Store
from jaxrepro.sweep.judge import Judgement, judge_ending
from jaxrepro.triage.known import Match

CORPUS = load_corpus()
VERSIONS = [release.version for release in load_table().releases]
MATRIX = load_matrix(Store(ROOT / "results").history)


def endings(row):
    for release, cell in row.cells.items():
        for ending in cell.endings():
            yield None if release == NO_JAX else release, *ending


each_script = pytest.mark.parametrize("target", CORPUS, ids=lambda target: target.name)


def rows_of(target):
    return [row for row in MATRIX.rows if row.repro == target.name and not row.variant]


@each_script
def test_the_metadata_is_complete(target):
    facts, source = target.facts, target.path.read_text()
    assert facts.title and facts.standing and facts.cause and docstring_of(source)
    assert facts.url or says_unreported(source)
    assert not re.search(r"^\s*(from|import) jaxrepro", source, re.MULTILINE)
    assert not neighbours(target.path, source)
    assert "assert" in source
    for config in facts.configs:
        assert config.role == "case" or config.about
        flaky = [known for known in config.expect if known.flaky]
        assert not flaky or any(known.rate for known in flaky)
        assert {cost.metric for cost in config.costs} <= {*facts.metrics, *BUILT_IN_METRICS}


@each_script
def test_a_standing_rests_on_stored_runs(target):
    rows = rows_of(target)
    outcomes = {outcome for row in rows for _, outcome, _ in endings(row)}
    costs = (measured_cost(row, release) for row in rows for release in row.cells)
    assert "pass" in outcomes
    if target.facts.standing != "watch":
        assert outcomes - {"pass", "skip"} or any(cost and cost.shows for cost in costs)


@each_script
def test_stated_ranges_agree_with_the_stored_runs(target):
    for row in rows_of(target):
        # A race may end in another way on other machines. Such an ending has no measured rate.
        for known in (each for each in row.config.expect if each.rate or not each.flaky):
            shown = [jax for jax, *ending in endings(row) if known.matches(*ending)]
            assert any(map(known.covers, shown)), known
        # A flaky failure need not show in every cell, but must at both ends of its range.
        ran = [v for v in VERSIONS if v in row.cells and row.config.expectations(v)]
        failed = {jax for jax, outcome, _ in endings(row) if outcome not in ("pass", "skip")}
        assert {*ran[:1], *ran[-1:]} <= failed
        for release in row.cells if row.config.costs else ():
            measured = measured_cost(row, release)
            assert bool(measured and measured.shows) == bool(row.config.costs_on(release)), release


@each_script
def test_a_release_that_is_called_the_fix_has_passed(target):
    passed = {jax for row in rows_of(target) for jax, ended, _ in endings(row) if ended == "pass"}
    bad = filter(target.facts.is_bad_on, VERSIONS)
    assert {Match.of(target, jax, 1, "").fixed_in for jax in bad} <= {*passed, None}


def test_the_corpus_has_its_breadth():
    names = [path.stem for path in (ROOT / "repros").rglob("*.py")]
    assert len(names) == len(set(names))
    counts = Counter(t.facts.category for t in CORPUS if t.facts.standing == "reproduced")
    wanted = {"hang": 15, "crash": 15, "wrong result": 10, "slowdown": 10, "memory": 5}
    assert counts >= Counter(wanted)
    jaxs = [t.facts for t in CORPUS if (t.facts.standing, t.facts.cause) == ("reproduced", "jax")]
    assert len(jaxs) >= 100
    assert sum(bool({*facts.dependencies} - {"jax", "numpy", "scipy"}) for facts in jaxs) >= 20


def test_the_index_is_current():
    for path, text in generated_docs().items():
        assert path.read_text() == text, "run `make index`"


def test_the_results_stay_small():
    assert (
        sum(file.stat().st_size for file in (ROOT / "results/history").rglob("*.jsonl"))
        < 30_000_000
    )


def test_what_is_live_is_listed(jaxrepro):
    live = {line["name"]: line for line in jaxrepro("list", "--jax", "0.12.1", "--json").lines}
    assert live["fork_after_init"]["fails"] == {"default": "hang (deadlock)"}
    assert live["numpy_argument_copied"]["fails"]["default"].startswith("slowdown")
    assert not live.keys() & {"pad_corners", "callback_reenters_jax"}


def test_no_stored_run_contradicts_its_script():
    contradictions = [
        (row.repro, row.label, *ending)
        for row in MATRIX.rows
        if row.target and not row.variant
        for ending in endings(row)
        if judge_ending(row.config, *ending) is Judgement.SURPRISE
    ]
    assert contradictions == []


def test_the_history_covers_every_release():
    releases = {release.version for release in select(load_table(), "0.4.18..0.12.1")}
    for row in MATRIX.rows:
        is_for_a_gpu = row.is_workload and "gpu" in row.config.needs
        if row.target and not (row.variant or row.config.opt_in_tags or is_for_a_gpu):
            assert NO_JAX in row.cells or releases <= row.cells.keys(), (row.repro, row.label)
