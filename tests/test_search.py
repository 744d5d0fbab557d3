"""The driver: runs side by side, failures confirmed alone, a learned timeout, honest budgets."""

import sys
import time
from contextlib import closing

import pytest

from conftest import HERE
from jaxrepro.corpus.source import split_off_block
from jaxrepro.corpus.targets import find_target, load_script
from jaxrepro.endings import Outcome
from jaxrepro.environments.environment import existing_environment
from jaxrepro.runner.job import Job
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.search import Search
from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.edges import Edges
from jaxrepro.search.strategies.quota import Confirm, Repeat
from jaxrepro.sweep.executor import Done, Notice, Task
from jaxrepro.sweep.peaks import Peaks
from jaxrepro.sweep.pool import Pool
from jaxrepro.units import GIB
from test_bisect import PRELUDE, RANGE, bisect, edges
from test_doubts import stored
from test_environments import needing
from test_triage import python_of

BROKE_IN_33 = [("0.4.31", "0.4.33", "broke")]
# A second run at the same time cannot get the lock.
IS_CROWDED = """
import fcntl
def is_crowded():
    try: fcntl.flock(os.open("lock", os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError: return True
    time.sleep(0.3)
"""


def test_runs_that_disturb_each_other_make_no_edge(jaxrepro):
    body = IS_CROWDED + "assert not is_crowded() and jax < 33"
    assert edges(bisect(jaxrepro, body, *RANGE, "--jobs", 3, "--no-blame")) == BROKE_IN_33
    healthy = bisect(jaxrepro, IS_CROWDED + "assert not is_crowded()", *RANGE, "--jobs", 3)
    assert healthy["status"] == "never_fails"
    assert "did not show again alone" in healthy["notes"][0]


@pytest.mark.slow
def test_triage_of_a_program_that_cannot_run_twice_at_once(jaxrepro):
    body = IS_CROWDED + "if is_crowded(): raise OSError('the port is in use')\n"
    body += "if jax > 31 and not os.getenv('OMP_NUM_THREADS'): os.abort()"
    flags = ("--jax", "0.4.34", "--releases", "0.4.30..0.4.35", "--jobs", 3, "--json")
    (found,) = jaxrepro("triage", jaxrepro.script(PRELUDE + body), *flags, status=0).lines
    assert (found["runs"], edges(found)) == (found["failures"], BROKE_IN_33)
    assert found["tried"]["one_blas_thread"] == "cure"


@pytest.mark.slow
def test_the_long_wait_is_paid_once(jaxrepro):
    body = "while 30 < jax < 36: pass"
    answer = bisect(jaxrepro, body, *RANGE, "--timeout", 8, "--jobs", 1, "--no-blame")
    assert edges(answer) == [("0.4.30", "0.4.31", "broke"), ("0.4.35", "0.4.36", "fixed")]
    limits = [record["timeout_s"] for record in jaxrepro.stored() if record["outcome"] == "hang"]
    assert (limits[0], limits.count(8)) == (8, 1)
    assert "It is a hang, not a slowdown" in answer["notes"][0]


@pytest.mark.slow
def test_a_slow_release_beside_a_hang_is_not_taken_for_it(jaxrepro):
    body = "time.sleep(0.5); time.sleep(99 if jax > 30 else 4.2 * (jax == 30))"
    answer = bisect(
        jaxrepro, body, "--jax", "0.4.29..0.4.31", "--timeout", 9, "--jobs", 1, "--no-blame"
    )
    assert edges(answer) == [("0.4.30", "0.4.31", "broke")]


def test_a_list_says_what_it_left_out(jaxrepro):
    answer = bisect(jaxrepro, "assert jax < 33", "--jax", "0.4.30,0.4.35", "--no-blame")
    assert answer["summary"] == "Broke between jax 0.4.30 and 0.4.35"
    assert answer["changes"][0]["left_out"] == ["0.4.31", "0.4.33", "0.4.34"]
    assert "left out 3 releases" in answer["markdown"]


def test_out_of_budget_a_slower_release_is_not_good_and_not_noise(jaxrepro):
    body = "print(f'METRIC cost={8 if jax > 31 else 1}')"
    answer = bisect(jaxrepro, body, *RANGE, "--metric", "cost", "--max-runs", 3, status=1)
    assert (answer["good"], len(answer["undecided"])) == ([], 3)
    assert "noise" not in answer["markdown"]


def test_higher_is_better(jaxrepro):
    body = "print(f'METRIC rate={1 if jax > 31 else 8}')"
    flags = ("--jax", "0.4.30..0.4.34", "--metric", "rate", "--no-blame")
    assert edges(bisect(jaxrepro, body, *flags, "--higher-is-better")) == BROKE_IN_33
    assert edges(bisect(jaxrepro, body, *flags)) == [("0.4.31", "0.4.33", "fixed")]


def test_a_number_is_blamed_on_jax_or_jaxlib(jaxrepro):
    body = "print(f'METRIC cost={8 if jax > 29 else 1}')"
    (change,) = bisect(jaxrepro, body, "--jax", "0.4.29..0.4.30", "--metric", "cost")["changes"]
    assert change["blame"] == "jax"


def test_thorough_finds_a_second_window_and_fresh_ignores_the_store(jaxrepro):
    body = "assert jax not in (29, 36)"
    flags = (*RANGE, "--no-blame", "--thorough")
    answer = bisect(jaxrepro, body, *flags)
    assert (answer["bad"], answer["not_run"]) == (["0.4.29", "0.4.36"], [])
    assert bisect(jaxrepro, body, *flags)["runs"] == 0
    fresh = bisect(jaxrepro, body, *flags, "--fresh")
    assert (fresh["reused"], edges(fresh)) == (0, edges(answer))


def test_max_time_ends_runs_in_flight_and_a_pipe_shows_progress(jaxrepro):
    script = jaxrepro.script(PRELUDE + "time.sleep(99)")
    result = jaxrepro("bisect", script, *RANGE, "--max-time", 12, "--json", status=1)
    (answer,) = result.lines
    assert (answer["status"], answer["good"], answer["bad"]) == ("unfinished", [], [])
    assert "12 s is used up" in answer["notes"][0]
    assert "still at script.py" in result.stderr


def test_triage_repeats_an_exception_once_and_lists_what_it_did_not_try(jaxrepro):
    (found,) = jaxrepro("triage", jaxrepro.script("1 / 0"), *HERE, "--json", status=0).lines
    assert (found["runs"], found["failures"]) == (2, 2)
    slow_cure = "import os, time; time.sleep(99 * ('OMP_NUM_THREADS' in os.environ)); os.abort()"
    flags = (jaxrepro.script(slow_cure), *HERE, "--max-time", 10, "--json")
    (found,) = jaxrepro("triage", *flags, status=0).lines
    assert (found["tried"], found["not_tried"]) == ({}, ["one_blas_thread"])
    assert any(note.startswith("Time ran out after 10 s") for note in found["notes"])


def test_a_pool_that_was_closed_early_can_be_used_again(jaxrepro):
    script = load_script(jaxrepro.folder / jaxrepro.script("pass"), "script")
    jobs, pool = [Job(script, existing_environment(sys.executable))] * 4, Pool(None, 2)
    with closing(pool.run(jobs)) as events:
        next(events)
    assert [event.record["outcome"] for event in pool.run(jobs)] == ["pass"] * 4


def test_an_install_does_not_count_towards_the_age_of_a_run(jaxrepro, monkeypatch):
    monkeypatch.setenv("JAXREPRO_CACHE", str(jaxrepro.folder / "cache"))
    script = load_script(jaxrepro.folder / jaxrepro.script(needing("six==1.16.0")), "script")
    pool = Pool(None, 1)
    pool.submit(task := Task(Job(script, None)))
    while not isinstance(pool.next_event(), Notice):
        pass
    installing_at, began_at = time.monotonic(), 0
    while not isinstance(pool.next_event(0.01), Done):
        began_at = pool.began_at[task]
    assert began_at > installing_at


def test_a_program_that_disturbs_itself_runs_alone_in_later_searches_too(jaxrepro):
    source = (
        f"import os, time\nos.chdir({str(jaxrepro.folder)!r}){IS_CROWDED}assert not is_crowded()"
    )
    script = load_script(jaxrepro.folder / jaxrepro.script(source), "script")
    job = Job(script, existing_environment(sys.executable))
    driver = Driver(Pool(None, 3), lambda event: None, learns_timeout=True)
    for name in ("first", "later"):
        axis = [job.with_overrides(env={"NAME": f"{name} {number}"}) for number in range(3)]
        strategy = Edges(0.95) if name == "first" else Confirm(lambda: 1)
        driver.run(search := Search(axis, ThisFailure(), strategy))
    assert search.strategy.result() == [Reading.GOOD] * 3


def test_a_withdrawn_suspicion_is_not_read_by_a_later_search():
    hang = stored("high_rank_compile", "compile") | {"suspected": True, "timeout_s": 5}
    slower = stored("high_rank_compile", None) | {"wall_s": 9, "starved_s": 0}
    job = Job(find_target("high_rank_compile"), existing_environment(sys.executable))
    axis, driver = [job, job.with_overrides(env={"OTHER": "1"})], Driver(Pool(None), print)
    for each, run in zip(axis, (hang, slower), strict=True):
        driver.take_as_run(each, [run])
    for jobs in (axis, axis[:1]):
        driver.run(search := Search(jobs, ThisFailure(), Repeat(lambda seen: [0] * len(seen))))
        assert search.records(0) == []


def test_the_peak_of_a_long_hang_does_not_keep_shorter_runs_apart(jaxrepro):
    script = load_script(jaxrepro.folder / jaxrepro.script("pass"), "script")
    job, peaks = Job(script, existing_environment(sys.executable)), Peaks()

    def hang(timeout_s, gib):
        run = {"outcome": Outcome.HANG, "wall_s": timeout_s, "timeout_s": timeout_s}
        peaks.learn(job, run | {"peak_rss_mb": gib * 1024})
        return [peaks.expected(job.with_overrides(timeout_s=s)) // GIB for s in (11, 30, 300)]

    assert hang(60, 12) == [12, 12, 12]
    assert hang(10, 6) == [6, 12, 12]


def test_failing_everywhere_rests_on_the_oldest_failure_too():
    everywhere = Edges(0.95)
    everywhere.start([[Reading.BAD] * 2] * 5)
    assert everywhere.rests_on() == [0, 4]


@pytest.mark.parametrize("first_bad", [20, 7])
def test_hints_go_first_and_wrong_ones_change_no_answer(first_bad):
    hints, asked = ((19, False), (20, True)), []
    edges = Edges(0.95, suspect=46, hints=hints)
    edges.start([[]] * 47)
    while chosen := edges.ask(1, []):
        asked += chosen
        edges.tell(chosen[0], Reading.BAD if chosen[0] >= first_bad else Reading.GOOD)
    assert asked[:3] == [46, 0, 19]
    assert [(edge.before, edge.after) for edge in edges.result().edges()] == [
        (first_bad - 1, first_bad)
    ]


@pytest.mark.slow
def test_a_wait_for_a_hung_neighbour_is_not_taken_for_its_hang(jaxrepro):
    body = IS_CROWDED + "while is_crowded() or jax > 31: time.sleep(0.2)"
    flags = ("--jax", "0.4.30..0.4.34", "--timeout", 6, "--jobs", 3, "--no-blame")
    assert edges(bisect(jaxrepro, body, *flags)) == BROKE_IN_33


@pytest.mark.slow
def test_the_edges_of_a_hang_inside_jax_get_the_longer_wait_side_by_side(jaxrepro):
    body = """
from jax import lax
time.sleep(6 * (jax == 30))
step = float(jax not in (31, 33, 34))
print(float(lax.while_loop(lambda x: x[0] < 1, lambda x: (x[0] + x[1], x[1]), (0.0, step))[0]))"""
    flags = ("--jax", "0.4.33", "--releases", "0.4.29..0.4.35", "--timeout", 20, "--jobs", 2)
    script = jaxrepro.script(PRELUDE + body)
    (found,) = jaxrepro("triage", script, *flags, "--no-workarounds", "--json", status=0).lines
    assert edges(found) == [("0.4.30", "0.4.31", "broke"), ("0.4.34", "0.4.35", "fixed")]
    hangs = [run for run in jaxrepro.stored() if run["outcome"] == "hang"]
    assert [run["jax"] for run in hangs if run.get("solo")] == ["0.4.33"]
    assert {"0.4.31", "0.4.34"} <= {run["jax"] for run in hangs if not run.get("suspected")}


@pytest.mark.slow
def test_a_deadlock_alone_in_your_environment_spares_the_releases_a_run_alone(jaxrepro):
    source = split_off_block(find_target("callback_reenters_jax").source)[1]
    flags = ("--python", python_of(jaxrepro, "0.4.38"), "--releases", "0.4.30..0.4.38")
    flags += ("--no-workarounds", "--jobs", 2, "--json")
    (found,) = jaxrepro("triage", jaxrepro.script(source), *flags, status=0).lines
    assert edges(found) == BROKE_IN_33
    assert [run["variant"] for run in jaxrepro.stored() if run.get("solo")] == ["own Python"]


@pytest.mark.slow
def test_the_mixture_that_is_begun_ahead_is_the_one_that_is_needed(jaxrepro):
    answer = jaxrepro("bisect", "callback_reenters_jax", "--jax", "0.4.31..0.4.33", "--json")
    assert [each["package"] for each in answer.lines[0]["culprits"]] == ["jax"]
    mixtures = {run["key"] for run in jaxrepro.stored() if "the packages of" in run["variant"]}
    assert len(mixtures) == 1
