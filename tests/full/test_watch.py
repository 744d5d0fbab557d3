"""`jaxrepro watch`, with old releases standing in for new ones."""

import pytest

from conftest import KNOWS_RELEASE, ROOT, with_metadata
from jaxrepro.envs.releases.table import Build, load_table
from jaxrepro.run.store.files import Store
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.release_day.watch import unseen_releases

RETURNS = with_metadata(
    'costs = [{ jax = "0.4.30", kind = "memory", metric = "a_mb", ratio = 2, control = "0.4.31" }]',
    KNOWS_RELEASE + "print(f\"METRIC a_mb={1 if JAX in ('0.4.31', '0.4.33') else 3}\")",
)


def watch(jaxrepro, target, jax, status):
    flags = "--jax", jax, "--no-refresh", "--no-triage", "--json"
    return {line["change"] for line in jaxrepro("watch", target, *flags, status=status).lines}


def test_what_got_worse_is_triaged(jaxrepro):
    script = jaxrepro.script(KNOWS_RELEASE + "import numpy; numpy.Inf")
    (line,) = jaxrepro("watch", script, "--jax", "0.4.30", "--no-refresh", "--json", status=1).lines
    assert (line["triage"]["symptom"], line["triage"]["requirement"]) == ("error", "numpy<2")
    assert not any(run["variant"] for run in jaxrepro.stored())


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
