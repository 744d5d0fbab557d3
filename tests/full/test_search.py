"""The driver and the pool on real processes: runs that disturb each other, budgets, installs."""

import os
import sys
import time
from contextlib import closing

from commands import PRELUDE, RANGE, bisect, edges, needing
from jaxrepro.envs.environment import existing_environment
from jaxrepro.programs.targets import load_script
from jaxrepro.run.executors.executor import Done, Notice, Task
from jaxrepro.run.executors.pool import Pool
from jaxrepro.run.job import Job

BROKE_IN_33 = [("0.4.31", "0.4.33", "broke")]
# A second run at the same time cannot get the address.
IS_CROWDED = f"""
import socket
listener = socket.socket(socket.AF_UNIX)
def is_crowded():
    try: listener.bind("\\0jaxrepro-test-{os.getpid()}")
    except OSError: return True
    time.sleep(0.3)
"""


def test_runs_that_disturb_each_other_make_no_edge(jaxrepro):
    body = IS_CROWDED + "assert not is_crowded() and jax < 33"
    assert edges(bisect(jaxrepro, body, *RANGE, "--jobs", 3, "--no-blame")) == BROKE_IN_33


def test_max_time_ends_runs_in_flight_and_a_pipe_shows_progress(jaxrepro):
    script = jaxrepro.script(PRELUDE + "time.sleep(99)")
    result = jaxrepro("bisect", script, *RANGE, "--max-time", 12, "--json", status=1)
    (answer,) = result.lines
    assert (answer["status"], answer["good"], answer["bad"]) == ("unfinished", [], [])
    assert "12 s is used up" in answer["notes"][0]
    assert "still at script.py" in result.stderr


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
