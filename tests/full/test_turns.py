"""Timing in turns: the table, the statistics, and `compare --measure`."""

import math
import random
import shutil

import pytest

from conftest import KNOWS_RELEASE, ROOT, with_metadata
from jaxrepro.search.stats.stopping import MAX_PAIRS, State
from jaxrepro.search.strategies.pairs import UntilSure

OLD, NEW = "0.4.30", "0.4.31"
TAKES_TURNS = """
import time
def wait_for(request):
    print(request, file=open(os.environ["JAXREPRO_TURNS"] + "/ask", "w"), flush=True)
    open(os.environ["JAXREPRO_TURNS"] + "/go").readline()
def note(text):
    print(os.getpid(), text, file=open("log", "a"), flush=True)
"""


def in_turns(jaxrepro, body):
    return jaxrepro.script(with_metadata("takes_turns = true", KNOWS_RELEASE + TAKES_TURNS + body))


def measure(jaxrepro, *words, ends=(OLD, NEW), status=0):
    return jaxrepro("compare", *ends, "--measure", *words, status=status)


@pytest.mark.parametrize("ends", [(OLD, NEW), (OLD, OLD)])
def test_live_processes_take_turns_and_never_overlap(jaxrepro, ends):
    body = """
for _ in range(3):
    wait_for("alone"); note("in"); time.sleep(0.02); note("out")
wait_for("done"); note("done")
print("METRIC step_s=1")
"""
    assert (
        "No change" in measure(jaxrepro, in_turns(jaxrepro, body), "--in-place", ends=ends).stdout
    )
    log = [line.split() for line in (jaxrepro.folder / "log").read_text().splitlines()]
    assert len(log) == 3 * 14
    for start in range(0, len(log), 14):
        pids, notes = zip(*log[start : start + 14], strict=True)
        assert notes == ("in", "out") * 6 + ("done", "done")
        assert pids[:12] == (pids[0], pids[0], pids[2], pids[2]) * 3 and pids[0] != pids[2]
    sittings = [record["sitting"] for record in jaxrepro.stored()]
    assert list(map(sittings.count, sittings)) == [2] * 6


def test_a_side_that_hangs_in_its_turn_does_not_make_the_other_a_hang(jaxrepro):
    body = f"""
wait_for("alone")
while JAX == {NEW!r}: pass
wait_for("alone"); wait_for("done"); print("METRIC step_s=1")
"""
    (line,) = measure(jaxrepro, in_turns(jaxrepro, body), "--timeout", 2, "--json").lines
    assert (line["change"], line["before"]) == ("comes", "pass 2/2")
    assert line["after"].startswith("hang")


def test_a_fast_wrong_answer_is_a_failure_and_no_timing(jaxrepro):
    body = f"print('METRIC step_s=' + ('1' if JAX == {NEW!r} else '9')); assert JAX == {OLD!r}"
    lines = measure(jaxrepro, jaxrepro.script(KNOWS_RELEASE + body), "--json").lines
    assert [line["change"] for line in lines] == ["comes"]


def test_a_script_that_fails_on_both_sides_is_not_called_unchanged(jaxrepro):
    said = measure(jaxrepro, jaxrepro.script("raise KeyError")).stdout
    assert "fails on both: error (KeyError)" in said
    assert "Nothing could be timed" in said


def test_a_users_script_is_timed_in_a_copy_of_its_folder_with_its_arguments(jaxrepro):
    body = f"""
open("weights.txt", "x").close()
print(f"METRIC step_s={{float(sys.argv[1]) if JAX == {NEW!r} else 1}}")
"""
    script = jaxrepro.script(KNOWS_RELEASE + body, "project/train.py")
    lines = measure(jaxrepro, script, "--json", "--max-time", 0, "--", 3).lines
    (line,) = (line for line in lines if line["metric"] == "step_s")
    assert line["change"] == "slower"
    assert [line["ratio"], *line["interval"]] == pytest.approx([3, 3, 3])
    assert not (jaxrepro.folder / "weights.txt").exists()


def test_more_work_in_a_copy_of_a_real_workload_is_seen_in_its_run_phase(jaxrepro):
    shutil.copy(ROOT / "timings/_workload.py", jaxrepro.folder)
    source = (ROOT / "timings/spectral_pde.py").read_text()
    more = f"STEPS *= 5 if jax.__version__ == {NEW!r} else 1\nACROSS ="
    script = jaxrepro.script(source.replace("\nACROSS =", f"\n{more}"))
    lines = measure(jaxrepro, script, "--json", "--max-time", 0).lines
    (line,) = (line for line in lines if line["metric"] == "run_s")
    assert line["change"] == "slower"
    assert line["interval"][0] < line["ratio"] < line["interval"][1]


@pytest.mark.parametrize(
    "words", [["small_loops"], ["--tag", "workload"], ["--measure", "--machine", "m1"]]
)
def test_flags_of_one_kind_of_comparison_are_refused_in_the_other(jaxrepro, words):
    assert "--measure" in jaxrepro("compare", OLD, NEW, *words, status=2).stderr


def simulate(rng, noises, ratio=1.0, budget=math.inf):
    """The first program's `run_s` changes by `ratio`. A noise is the deviation of one pair."""
    strategy = UntilSure(len(noises), lambda: sum(map(len, strategy.readings)) < 2 * budget)
    strategy.start([[]] * 2 * len(noises))
    while asked := strategy.ask(1, []):
        for candidate in strategy.sitting_of(asked[0]):
            values = {
                name: math.exp(rng.gauss(0, noises[candidate // 2] / 2**0.5))
                for name in ("trace_s", "compile_s", "run_s")
            }
            values["run_s"] *= ratio if candidate == 1 else 1
            strategy.tell(candidate, values)
    return strategy


def moved(strategy):
    return {
        key: found for key, (_, found) in strategy.result().items() if found.state is State.MOVED
    }


def test_a_suite_of_quiet_and_noisy_timings_seldom_raises_a_false_alarm():
    rng, noises = random.Random(0), [0.02] * 8 + [0.06] * 3 + [0.15]
    assert sum(bool(moved(simulate(rng, noises, budget=60))) for _ in range(20)) <= 1


@pytest.mark.parametrize(("ratio", "noise", "least"), [(1.1, 0.03, 95), (1.05, 0.015, 80)])
def test_a_small_change_is_seen_with_the_truth_inside_its_interval(ratio, noise, least):
    rng = random.Random(0)
    found = (moved(simulate(rng, [noise], ratio)).get((0, "run_s")) for _ in range(100))
    assert sum(bool(f and f.interval[0] < ratio < f.interval[1]) for f in found) >= least


def test_pairs_go_where_the_doubt_is_and_doubt_is_never_called_alike():
    strategy = simulate(random.Random(0), [0.005, 0.6])
    assert list(map(len, strategy.readings)) == [3, 3, MAX_PAIRS, MAX_PAIRS]
    states = {(k, found.state) for (k, _), (_, found) in strategy.result().items()}
    assert states == {(0, State.ALIKE), (1, State.IN_DOUBT)}
