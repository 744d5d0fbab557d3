import math
import random
import shutil

from hypothesis import given
from hypothesis import strategies as st

from conftest import HERE, HISTORY
from jaxrepro.envs.releases.table import load_table
from jaxrepro.run.store.files import Store
from jaxrepro.search.stats.ratios import Spread
from jaxrepro.track.history.compare import compare_rows
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.history.series import has_moved

samples = st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=8)


def changes(jaxrepro, old, new):
    lines = jaxrepro("compare", old, new, "--json", "--results", HISTORY, status=0).lines
    return {(line["change"], line["repro"], line.get("metric")): line for line in lines}


def test_what_an_upgrade_brings_and_takes(jaxrepro):
    brought = changes(jaxrepro, "0.4.31", "0.4.33")
    assert ("comes", "callback_reenters_jax", None) in brought
    assert brought["slower", "small_loops", "while_s"]["ratio"] > 30
    assert ("goes", "callback_reenters_jax", None) in changes(jaxrepro, "0.5.0", "0.5.1")


def test_no_bug_that_is_stated_for_only_one_release_goes_unmentioned():
    rows = [Estimates(row) for row in load_matrix(Store(HISTORY)).rows if not row.is_timing]
    versions, rng = [release.version for release in load_table().releases], random.Random(0)
    for old, new in [("0.4.31", "0.6.2"), *(rng.sample(versions, 2) for _ in range(20))]:
        result = compare_rows(rows, old, new, "")
        said = {
            bug.row.repro for bug in result.bugs + result.one_sided if bug.change != "passes on one"
        }
        facts = {each.row.repro: each.row.target.facts for each in rows}
        assert {n for n, f in facts.items() if f.is_bad_on(old) != f.is_bad_on(new)} <= said


def test_a_lucky_pass_of_a_flaky_bug_is_no_fix(jaxrepro):
    shown = jaxrepro(
        "show",
        "daemon_threads_at_exit",
        "--config",
        "default",
        "--all",
        "--json",
        "--results",
        HISTORY,
    )
    crash = next(r for r in shown.lines if (r["jax"], r["outcome"]) == ("0.10.2", "crash"))
    lucky = crash | {"id": "lucky", "jax": "0.11.0", "outcome": "pass", "kind": None}
    jaxrepro.store([crash, lucky])
    assert "In both: daemon_threads_at_exit" in jaxrepro("compare", "0.10.2", "0.11.0").stdout


def test_list_gives_the_known_bugs_of_a_release(jaxrepro):
    def names(version):
        return {line["name"] for line in jaxrepro("list", "--jax", version, "--json").lines}

    assert "callback_reenters_jax" in names("0.4.38") - names("0.4.31") - names("latest")
    assert "pmap_chunks" not in names("0.4.38")


def test_timings_of_different_machines_are_never_compared(jaxrepro):
    shutil.copytree(HISTORY, jaxrepro.folder / "committed")
    timed = jaxrepro("show", "small_loops", "--all", "--json", "--results", "committed").lines
    moved = {"machine": timed[0]["machine"] | {"id": "melsewhere"}}
    jaxrepro.store(record | moved if record["jax"] == "0.4.33" else record for record in timed)
    result = jaxrepro("compare", "0.4.31", "0.4.33", status=0)
    assert "No machine has timed both" in result.stdout
    assert "while_s" not in result.stdout


def test_a_timing_shares_the_cores_with_no_other_command(jaxrepro):
    source = """
        import sys, time
        print("in", sys.argv[1], file=open("log", "a")); time.sleep(0.3)
        print("out", sys.argv[1], file=open("log", "a"))
    """
    flags = (jaxrepro.script(source), *HERE, "--repeat", 4, "--jobs", 2, "--in-place", "--")
    for process in [jaxrepro.start(verb, *flags, verb) for verb in ("run", "time")]:
        process.communicate()
    inside = []
    for line in (jaxrepro.folder / "log").read_text().splitlines():
        way, verb = line.split()
        inside.append(verb) if way == "in" else inside.remove(verb)
        assert "time" not in inside or inside == ["time"]
    assert len(jaxrepro.stored()) == 8


@given(samples, samples, st.sampled_from([2.0**-10, 1, 2.0**10]))
def test_a_change_depends_on_neither_direction_nor_unit(before, after, scale):
    spread = Spread.pooled([before, after])
    scaled = [[value * scale for value in side] for side in (after, before)]
    assert has_moved(before, after, spread) == has_moved(*scaled, spread)
    assert not has_moved(before, before, spread)


def test_noise_is_rarely_a_change_and_a_real_step_nearly_always_is():
    rng = random.Random(0)

    def share_reported(ratio):
        reported = 0
        for _ in range(1000):
            before, after = (
                [k * math.exp(rng.gauss(0, 0.1)) for _ in range(3)] for k in (1, ratio)
            )
            reported += has_moved(before, after, Spread.pooled([before, after]))
        return reported / 1000

    assert share_reported(1) <= 0.003
    assert share_reported(3) >= 0.99
