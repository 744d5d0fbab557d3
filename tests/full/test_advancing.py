"""A long program is not a hang, and a heartbeat is not an advance."""

import sys
from concurrent.futures import ThreadPoolExecutor

from conftest import HERE
from jaxrepro.envs.environment import existing_environment
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.run_job import run_job

PRELUDE = """
import concurrent.futures, logging.handlers, queue, threading, time
def steps(say=print):
    for step in range(24): say(f"step {step}"); time.sleep(0.3)
def beat(say=print):
    while True: say("alive"); time.sleep(0.3)
def aside(*args): threading.Thread(target=beat, args=args, daemon=True).start()
def logger():
    q = queue.Queue(); logging.handlers.QueueListener(q, logging.StreamHandler()).start()
    logging.root.addHandler(logging.handlers.QueueHandler(q)); return logging.warning
"""
PROGRAMS = {
    "prints": ("steps()", "pass"),
    "logs_to_a_file": ("logging.basicConfig(filename='{}/log'); steps(logging.warning)", "pass"),
    "logs_through_a_thread": ("steps(logger())", "pass"),
    "in_a_worker": ("concurrent.futures.ThreadPoolExecutor().submit(steps).result()", "pass"),
    "stuck_with_heartbeat": ("aside(); threading.Event().wait()", "hang"),
    "spins_with_heartbeat": ("aside()\nwhile True: pass", "hang"),
    "heartbeat_through_a_thread": ("aside(logger()); threading.Event().wait()", "hang"),
    "stops_after_a_while": ("steps(); time.sleep(999)", "hang"),
}


def test_the_timeout_counts_from_the_last_advance(jaxrepro):
    place, patient = (
        existing_environment(sys.executable),
        Overrides(timeout_s=3, waits_while_advancing=True),
    )

    def outcome(name):
        source = PRELUDE + PROGRAMS[name][0].format(jaxrepro.folder)
        script = load_script(jaxrepro.folder / jaxrepro.script(source, f"{name}.py"), "script")
        return run_job(Job(script, place, overrides=patient))["outcome"]

    with ThreadPoolExecutor(len(PROGRAMS)) as pool:
        found = dict(zip(PROGRAMS, pool.map(outcome, PROGRAMS), strict=True))
    assert found == {name: expected for name, (_, expected) in PROGRAMS.items()}


def test_a_callback_that_logs_inside_one_long_computation_is_an_advance(jaxrepro):
    source = """
        import logging, time, jax
        def log(step): logging.warning("step %s", step); time.sleep(0.5)
        def body(step, x): jax.debug.callback(log, step); return x @ x / 256
        logging.warning("starting")
        jax.jit(lambda x: jax.lax.fori_loop(0, 24, body, x))(jax.numpy.ones((256, 256))).item(0)
    """
    script = load_script(jaxrepro.folder / jaxrepro.script(source), "script")
    patient = Overrides(timeout_s=6, waits_while_advancing=True)
    record = run_job(Job(script, find_release(load_table(), "0.4.38"), overrides=patient))
    assert (record["outcome"], record["wall_s"] > 6) == ("pass", True)


def test_out_of_budget_triage_says_that_it_was_still_advancing(jaxrepro):
    script = jaxrepro.script(PRELUDE + "while True: steps()")
    (found,) = jaxrepro("triage", script, *HERE, "--max-time", 4, "--json", status=1).lines
    assert "still advancing" in found["summary"]
    assert (found["failures"], found["diagnosis"], jaxrepro.stored()) == (0, None, [])


def test_an_explicit_timeout_stays_a_limit_and_says_what_it_cut_short(jaxrepro):
    script = jaxrepro.script(PRELUDE + "while True: steps()")
    flags = ("--timeout", 3, "--max-time", 12, "--json")
    (found,) = jaxrepro("triage", script, *HERE, *flags, status=0).lines
    assert (found["run"]["outcome"], found["run"]["advancing"]) == ("hang", True)
    assert "still advancing" in found["notes"][0]


def test_many_short_compiles_are_no_advance(jaxrepro):
    source = "import itertools, jax\nfor n in itertools.count(): jax.jit(lambda x: x + n)(1)"
    script = load_script(jaxrepro.folder / jaxrepro.script(source), "script")
    run = run_job(Job(script, find_release(load_table(), "0.4.30")).patient(5))
    assert run["outcome"] == "hang"
