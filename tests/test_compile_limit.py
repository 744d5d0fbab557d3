"""In the search for a compile that never ends, one long compile is enough for a suspicion."""

import math
from dataclasses import replace

import pytest

from conftest import HISTORY
from jaxrepro.corpus.targets import find_target, load_script
from jaxrepro.endings import Outcome
from jaxrepro.releases.spec import find_release
from jaxrepro.releases.table import load_table
from jaxrepro.runner.job import Job
from jaxrepro.runner.run import run_job
from jaxrepro.search import doubts
from jaxrepro.search.patience import Patience, Wait
from jaxrepro.store.files import Store
from jaxrepro.sweep.resume import stands_for
from test_bisect import PRELUDE, edges

ENDLESS = "high_rank_compile"
# How long a compile takes is the script's choice, and the rest of it is jax's.
SLOW_COMPILER = """
from jax import jit
from jax._src import compiler
real = compiler.backend_compile
def backend_compile(*args, **keywords):
    time.sleep(compile_s)
    return real(*args, **keywords)
compiler.backend_compile = backend_compile
jit(lambda x: x + 1)(1)
"""


def on(version, target, **fields):
    return Job(target, find_release(load_table(), version), **fields)


def test_it_ends_a_run_at_the_compile_and_that_run_stands_for_no_other():
    job = on("0.9.2", find_target(ENDLESS))
    run = run_job(replace(job, compile_limit_s=1.0))
    assert (run["kind"], run["compiling"]) == ("compile", "jit(apply_gates)")
    assert (run["compile_limit_s"], run["variant"]) == (1, "1 s for a compile")
    assert run["wall_s"] < run["timeout_s"]
    assert not stands_for(run, job)


def test_many_short_compiles_neither_reach_it_nor_count_as_an_advance(jaxrepro):
    source = "import itertools, jax\nfor n in itertools.count(): jax.jit(lambda x: x + n)(1)"
    script = load_script(jaxrepro.folder / jaxrepro.script(source), "script")
    run = run_job(on("0.4.30", script, compile_limit_s=2.0).patient(5))
    assert run["outcome"] is Outcome.HANG
    assert "compile_limit_s" not in run


def test_only_a_short_wait_has_it_and_a_longer_compile_that_ends_withdraws_it():
    hang = next(run for run in Store(HISTORY).records([ENDLESS]) if run["kind"] == "compile")
    passed = hang | {"outcome": Outcome.PASS, "wall_s": 40, "longest_compile_s": 1}
    job, patience = on("0.9.2", find_target(ENDLESS)), Patience()
    for run in (hang, passed):
        patience.learn(run, hang["timeout_s"])
    limits = [patience.limited(job, wait).limits.compile_s for wait in Wait]
    assert limits == [5, math.inf, math.inf]
    suspected = hang | {"suspected": True, "compile_limit_s": 5, "wall_s": 7, "timeout_s": 30}
    assert doubts.ended_too_early([suspected, passed]) == []
    assert doubts.ended_too_early([suspected, passed | {"longest_compile_s": 6}]) == [suspected]


@pytest.mark.slow
def test_a_slow_compile_beside_an_endless_one_is_not_taken_for_it(jaxrepro):
    body = "time.sleep(3); compile_s = 999 if jax > 30 else 4 * (jax == 30)"
    script = jaxrepro.script(PRELUDE + body + SLOW_COMPILER)
    flags = ("--jax", "0.4.33", "--releases", "0.4.29..0.4.33", "--timeout", 15, "--jobs", 2)
    (found,) = jaxrepro("triage", script, *flags, "--no-workarounds", "--json", status=0).lines
    assert edges(found) == [("0.4.30", "0.4.31", "broke")]
    limited = [run for run in jaxrepro.stored() if "compile_limit_s" in run]
    assert {run.get("suspected") for run in limited} == {True}
