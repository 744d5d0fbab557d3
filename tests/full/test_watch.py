"""`jaxrepro watch`, with old releases standing in for new ones."""

import signal

import pytest

from conftest import KNOWS_RELEASE, ROOT, eventually, with_metadata
from jaxrepro.envs.releases.table import Build, load_table
from jaxrepro.run.store.files import Store
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.release_day.watch import unseen_releases
from wheelhouse import write_wheel

RETURNS = with_metadata(
    'costs = [{ jax = "0.4.30", kind = "memory", metric = "a_mb", ratio = 2, control = "0.4.31" }]',
    KNOWS_RELEASE + "print(f\"METRIC a_mb={1 if JAX in ('0.4.31', '0.4.33') else 3}\")",
)


def watch(jaxrepro, target, jax, status):
    flags = "--jax", jax, "--no-refresh", "--no-triage", "--json"
    return {line["change"] for line in jaxrepro("watch", target, *flags, status=status).lines}


def test_a_new_failure_gets_its_cause_and_only_jaxs_own_is_triaged(jaxrepro):
    scripts = [
        jaxrepro.script("import numpy; numpy.Inf", "a.py"),
        jaxrepro.script(KNOWS_RELEASE + "if JAX == '0.4.30': raise ValueError('no')", "b.py"),
    ]
    result = jaxrepro("watch", *scripts, "--jax", "0.4.30", "--no-refresh", "--json", status=1)
    of_numpy, of_jax = result.lines
    assert (of_numpy["cause"]["blame"], of_numpy["cause"]["fault"]) == ("numpy", "package")
    assert (of_numpy["triage"], of_jax["triage"]["symptom"]) == (None, "error")
    assert of_jax["cause"]["fault"] == "jax"
    assert not any(run["variant"] for run in jaxrepro.stored())


def test_after_ctrl_c_it_gives_its_summary_and_then_goes_on(jaxrepro, tmp_path_factory):
    gate = tmp_path_factory.mktemp("gate") / "open"
    waits = (
        f"import time\nwhile JAX == '0.4.31' and not os.path.exists({str(gate)!r}): time.sleep(0.1)"
    )
    script = jaxrepro.script(KNOWS_RELEASE + waits)
    command = "watch", script, "--jax", "0.4.31", "--no-refresh"
    process = jaxrepro.start(*command)
    eventually(jaxrepro.stored)
    process.send_signal(signal.SIGINT)
    assert "no whole verdict from jax 0.4.30 to 0.4.31" in process.communicate()[0]
    assert process.returncode == 130
    gate.touch()
    assert "Nothing got worse" in jaxrepro(*command, status=0).stdout
    assert [run["jax"] for run in jaxrepro.stored()] == ["0.4.30", "0.4.31"]


def test_a_nightly_is_compared_with_the_release_before_it(jaxrepro):
    write_wheel(jaxrepro.folder / "wheels", "jax", "0.4.31.dev1", prefix="")
    script = jaxrepro.script(KNOWS_RELEASE + "if 'dev' in JAX: raise ValueError('no')")
    flags = "--builds", "wheels", "--no-refresh", "--json"
    (line,) = jaxrepro("watch", script, *flags, status=1).lines
    assert (line["old"], line["new"], line["cause"]["blame"]) == ("0.4.30", "0.4.31.dev1", "jax")


@pytest.mark.parametrize(
    ("jax", "status", "change"), [("0.4.33", 1, "comes"), ("0.4.34", 0, "goes")]
)
def test_a_failure_that_comes_is_an_alarm_and_one_that_goes_is_not(jaxrepro, jax, status, change):
    script = jaxrepro.script(KNOWS_RELEASE + "assert JAX != '0.4.33'")
    assert watch(jaxrepro, script, jax, status) == {change}


def test_a_memory_fault_that_returns(jaxrepro):
    assert watch(jaxrepro, jaxrepro.script(RETURNS), "0.4.34", 1) == {"comes"}


def test_the_real_slowdown_of_small_loops(jaxrepro):
    assert "slower" in watch(jaxrepro, "small_loops", "0.4.33", 1)


def test_what_is_new_is_what_came_out_after_the_stored_history():
    history, known = load_matrix(Store(ROOT / "results").history), load_table().releases
    assert unseen_releases(history, known) == []
    patch, next_one = (Build(v, "2999-01-01T00:00:00Z", "", {}) for v in ("0.4.18.1", "9.0"))
    assert unseen_releases(history, [known[0], patch, *known[1:], next_one]) == [patch, next_one]
