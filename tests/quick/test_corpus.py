"""The scripts' claims against the committed runs."""

import re
from collections import Counter
from itertools import pairwise

import pytest
from scripts.index import generated_docs

from conftest import ROOT
from jaxrepro.diagnose.known_bugs.by_failure import Match
from jaxrepro.diagnose.known_bugs.seen_cures import SeenCures
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.imports import neighbours
from jaxrepro.programs.source import docstring_of, says_unreported
from jaxrepro.programs.targets import load_corpus
from jaxrepro.run.record import BUILT_IN_METRICS, NO_JAX
from jaxrepro.run.store.files import Store
from jaxrepro.run.sweep.judge import Judgement, judge_ending
from jaxrepro.track.history.costs import measured_cost
from jaxrepro.track.history.load import load_matrix

CORPUS = load_corpus()
VERSIONS = [release.version for release in load_table().releases]
MATRIX = load_matrix(Store(ROOT / "results").history)


def telling_cells(row):
    """Not those that only passed on a processor that cannot show the bug."""
    return {jax: cell for jax, cell in row.cells.items() if not cell.counted()[0].excuse}


def endings(row):
    for release, cell in telling_cells(row).items():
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
        told = telling_cells(row)
        ran = [v for v in VERSIONS if v in told and row.config.expectations(v)]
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


@each_script
def test_a_bug_through_a_library_lies_within_the_range_of_plain_jax(target):
    for config in (each for each in target.facts.configs if each.through):
        (main,) = target.facts.main_cases
        assert {*target.facts.dependencies, *main.packages} <= {"jax", "numpy", "scipy"}
        assert all(main.is_bad_on(version) for version in VERSIONS if config.is_bad_on(version))


@each_script
def test_a_release_that_is_skipped_beside_a_bad_one_is_stated_as_untested(target):
    for row in (each for each in rows_of(target) if each.config in target.facts.main_cases):
        skipped = {jax for jax, outcome, _ in endings(row) if outcome == "skip"}
        for one, other in (*pairwise(VERSIONS), *pairwise(VERSIONS[::-1])):
            if one in skipped and row.config.is_bad_on(other) and "gpu" not in row.config.needs:
                assert not row.config.applies_to(one), one


@each_script
def test_a_workaround_was_seen_to_work_wherever_it_is_said_to(target):
    cures = SeenCures(target)
    for config in (each for each in target.facts.configs if each.role == "workaround"):
        (row,) = (each for each in rows_of(target) if each.config == config)
        # A slow script runs on a sample of the releases.
        for version in filter(
            target.facts.is_bad_on, row.cells if config.opt_in_tags else VERSIONS
        ):
            is_said = config.applies_to(version) and not config.is_bad_on(version)
            assert (config in cures.on(version)) == is_said, (config.name, version)
        assert config not in cures.on("99.0")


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


def test_a_range_is_that_of_jax_and_an_untested_release_is_called_so(jaxrepro):
    listed = jaxrepro("list", "--jax", "0.7.0", "--json")
    assert {"numpyro_gamma_shard_map", "numpyro_poisson_cdf"} <= {x["name"] for x in listed.lines}
    assert re.search(r"Untested on 0.7.0.*numpyro_xlogy_integer", listed.stderr, re.DOTALL)
    assert "flax_float16_attention" in jaxrepro("list", "--jax", "0.5.1").stdout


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
    releases = {release.version for release in select(load_table(), "0.4.18..0.12.2")}
    for row in MATRIX.rows:
        is_for_a_gpu = row.is_workload and "gpu" in row.config.needs
        if row.target and not (row.variant or row.config.opt_in_tags or is_for_a_gpu):
            assert NO_JAX in row.cells or releases <= row.cells.keys(), (row.repro, row.label)
