"""One real deadlock and one real bisection, on releases of jax."""

from conftest import functions_in

CALLBACK = "callback_reenters_jax"


def test_the_callback_deadlock_its_workarounds_and_its_fix(jaxrepro):
    # Each of these would hide the bug, or break the run, if it got through.
    shell = {"JAX_DISABLE_JIT": "1", "XLA_FLAGS": "--nonsense", "PYTHONOPTIMIZE": "1"}
    result = jaxrepro("run", CALLBACK, "--jax", "0.4.30,0.4.38,latest", env=shell, status=0)
    rows = [line.split()[-4:] for line in result.stdout.splitlines()[1:5]]
    assert rows == [
        ["default", "pass", "[deadlock]", "pass"],
        *([config, "pass", "pass", "pass"] for config in ("asarray", "block", "sync_dispatch")),
    ]
    assert "\x1b" not in result.stdout + result.stderr
    assert "JAX_DISABLE_JIT" in result.stderr

    (hang,) = jaxrepro("show", CALLBACK, "--json").lines
    assert hang["signature"] == "hang/deadlock | report: if step == last:"
    assert {"<module>", "report"} <= functions_in(hang)
    assert not hang["settings"]["env"].keys() & shell.keys()


def test_a_bisection_finds_where_it_began(jaxrepro):
    result = jaxrepro(
        "bisect", "callback_reenters_jax", "--good", "0.4.30", "--bad", "0.4.34", status=0
    )
    for text in (
        "Broke: 0.4.31 → 0.4.33",
        "`jax<0.4.33`",
        "openxla/xla/compare/",
        "jaxrepro bisect callback",
    ):
        assert text in result.stdout
    assert "0.4.30 ooXX 0.4.34" in result.stderr
