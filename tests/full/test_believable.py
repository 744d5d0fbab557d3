"""A triage of two real releases gives a symptom, "alike" or "could not tell", and true cures."""

import pytest

from commands import NO_SEARCH, compare, synthetic

OWN_FLAG = """
os.environ["XLA_FLAGS"] = "--xla_cpu_enable_fast_math=true"
import jax as _
has_flag = "fast_math" in os.environ["XLA_FLAGS"]
"""


@pytest.mark.parametrize("symptom", ["assert jax < 38 or not has_flag", "kept = b'x' * heavy"])
@pytest.mark.parametrize(("slope", "result"), [(6.52, "cure"), (0.0, "changes the results")])
def test_a_cure_must_keep_the_results(jaxrepro, symptom, slope, result):
    body = f"""{OWN_FLAG}
heavy = 600_000_000 * (jax > 37 and has_flag)
{symptom}
print("slope", 6.52 if has_flag else {slope})
"""
    found = synthetic(jaxrepro, body, "--releases", "none", good="0.4.37", bad="0.4.38")
    assert found["tried"]["without --xla_cpu_enable_fast_math=true"] == result
    assert len(found["workarounds"]) == (result == "cure")


def test_a_program_with_no_results_is_not_called_alike(jaxrepro):
    found = synthetic(jaxrepro, "pass", status=1)
    assert (found["symptom"], found["alike"], found["finished"]) == (None, False, False)
    assert "nothing that can be read" in found["undone"][0]


def test_a_differing_file_that_cannot_be_read_is_not_called_alike(jaxrepro):
    found = synthetic(jaxrepro, "print(1); open('raw', 'wb').write(bytes([0, jax]))", status=1)
    assert (found["symptom"], found["alike"]) == (None, False)
    assert "raw" in found["undone"][0]


def test_sets_and_unseeded_labels_are_alike(jaxrepro):
    body = """
import random
print({"image", "label", "mask", "weight"})
for name in "abcd": print(name, random.choice(["cat", "dog"]))
"""
    found = synthetic(jaxrepro, body)
    assert (found["symptom"], found["alike"]) == (None, True)
    assert not any("mask" in each["good"] for each in found["set_aside"])


def test_text_on_stderr_counts(jaxrepro):
    body = "print('converged' if jax < 33 else 'diverged', file=sys.stderr)"
    assert synthetic(jaxrepro, body)["output"] == {
        "where": "line 1 of stderr",
        "good": "converged",
        "bad": "diverged",
    }


def test_a_fault_in_a_value_that_rounding_moves_is_still_found(jaxrepro):
    """Taking nearly equal numbers from each other leaves few true digits in float32."""
    body = """
import jax.numpy as jnp
x = jnp.linspace(0.1, 1, 50)
gap = (jnp.exp(x + 1e-5) - jnp.exp(x)).sum() / 1e-5
print("slope", gap * (1.02 if jax > 31 else 1))
"""
    found = synthetic(jaxrepro, body)
    assert found["symptom"] == "output"


def test_rounding_alone_is_set_aside_with_both_values(jaxrepro):
    body = """
import jax.numpy as jnp
x = jnp.linspace(0.1, 1, 50)
eps = jnp.finfo(x.dtype).eps
print("error", abs(jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1).max() + eps * (jax > 31))
"""
    found = synthetic(jaxrepro, body)
    assert (found["symptom"], found["alike"]) == (None, True)
    (shown,) = (each for each in found["set_aside"] if each["where"] == "line 1 of stdout")
    assert shown["good"] != shown["bad"] and "rounding" in shown["why"]


def test_a_function_that_numpy_waits_for_is_named(jaxrepro):
    script = jaxrepro.script("""
        import jax, jax.numpy as jnp, numpy as np
        @jax.jit
        def settle(x):
            return jax.lax.fori_loop(0, 30_000, lambda i, x: 0.5 * x + 1, x)
        x = jnp.ones(2)
        for _ in range(1000):
            last = np.asarray(settle(x))
        print(last)
    """)
    found = compare(jaxrepro, script, *NO_SEARCH, good="0.4.31", bad="0.4.33")
    assert (found["symptom"], found["phase"], found["function"]) == ("slowdown", "run", "settle")
