import pytest

from conftest import ROOT

HAZARDS = """
    import multiprocessing, subprocess, threading, time
    import jax, jax.numpy as jnp, numpy as np
    from jax.experimental import io_callback
    import dependency

    double, x = jax.jit(lambda v: v * 2), jnp.ones(3)
    double(x)

    def innocent(tree):
        print(float(np.asarray(jax.tree_util.tree_leaves(tree)[0]).sum()), tree)
    def cached(v):
        return np.asarray(double(v))  # jax-in-callback
    def eager(v):
        jnp.sum(v)  # jax-in-callback

    @jax.jit
    def step(v):
        jax.debug.callback(innocent, {"a": v})
        jax.debug.print("{}", v)
        jax.debug.callback(dependency.log, v)
        io_callback(eager, None, v)
        v = jax.pure_callback(jnp.sin, v, v)  # jax-in-callback
        return jax.pure_callback(cached, v, v)

    for _ in range(3):
        np.testing.assert_allclose(step(x), 2 * np.sin(1), rtol=1e-5)
    subprocess.run("true")
    child = multiprocessing.get_context("fork").Process()
    child.start()  # fork-after-jax
    child.join()

    def work():
        while True:
            double(x).block_until_ready()  # daemon-thread-in-jax
    threading.Thread(target=work, daemon=True).start()
    threading.Thread(target=lambda: time.sleep(99), daemon=True).start()
    time.sleep(0.1)
"""
IN_A_CALLBACK = """
    import jax
    def callback(v):
        jax.numpy.sum(v)
    def test_it():
        jax.jit(lambda v: jax.debug.callback(callback, v) or v)(1.0).block_until_ready()
"""


@pytest.mark.parametrize("version", ["0.4.18", "0.4.27", "0.4.38", "0.7.2", "latest"])
def test_each_hazard_once_and_nothing_else(jaxrepro, version):
    jaxrepro.script("import jax\ndef log(v):\n    jax.numpy.max(v)", "dependency.py")
    lines = (jaxrepro.folder / jaxrepro.script(HAZARDS)).read_text().splitlines()
    expected = [
        ("script.py", n, line.partition("# ")[2]) for n, line in enumerate(lines, 1) if "# " in line
    ]
    found = jaxrepro("guard", "script.py", "--jax", version, "--json", status=1).lines
    places = [
        (finding["file"].rpartition("/")[2], finding["line"], finding["rule"]) for finding in found
    ]
    assert sorted(places) == sorted([*expected, ("dependency.py", 3, "jax-in-callback")])


def test_the_founding_scenario_and_its_cure(jaxrepro):
    flags = ("guard", "callback_reenters_jax", "--jax", "latest", "--json")
    assert [finding["source"] for finding in jaxrepro(*flags, status=1).lines] == [
        "if step == last:"
    ]
    assert jaxrepro(*flags, "--config", "asarray", status=0).lines == []


def test_strict_raises_at_the_spot(jaxrepro):
    script = jaxrepro.script(IN_A_CALLBACK + "    test_it(); open('finished', 'w')")
    assert (
        "ended in error"
        in jaxrepro("guard", script, "--jax", "0.4.38", "--strict", "--in-place", status=1).stderr
    )
    assert not (jaxrepro.folder / "finished").exists()


def test_it_says_when_it_cannot_hook(jaxrepro):
    jaxrepro.script("__version__ = '9.9'", "future/jax/__init__.py")
    flags = (jaxrepro.script("import jax"), "--jax", "0.4.38", "--env", "PYTHONPATH=future")
    assert "cannot hook jax 9.9" in jaxrepro("guard", *flags, status=3).stderr


def test_a_test_suite_the_plugin_and_the_context_manager(jaxrepro):
    jaxrepro.script(IN_A_CALLBACK, "test_user.py")
    place = ("--jax", "0.4.38", "--with", "pytest")
    assert (
        jaxrepro("guard", "--command", "pytest", *place, "--json", status=1).lines[0]["line"] == 3
    )

    importable = ("--env", f"PYTHONPATH={ROOT / 'harness'}", "--json")
    plugin = "pytest -p jaxrepro.guard.pytest_plugin"
    jaxrepro("check", "--command", plugin, *place, *importable, status=0)
    (record,) = jaxrepro(
        "check", "--command", f"{plugin} --jax-guard", *place, *importable, status=1
    ).lines
    assert "test_user.py:3: jax-in-callback" in record["output"]

    script = jaxrepro.script("""
        from jaxrepro.guard import guard
        from test_user import test_it
        with guard() as inside:
            test_it()
        inside.findings.pop().line == 3 or exit(9)
        test_it()
        assert not inside.findings
    """)
    jaxrepro("check", script, *place, *importable, status=0)


def test_the_plugin_hears_from_xdists_workers(jaxrepro):
    jaxrepro.script(IN_A_CALLBACK, "test_user.py")
    flags = ("--jax", "0.4.38", "--with", "pytest-xdist", "--env", f"PYTHONPATH={ROOT / 'harness'}")
    command = "pytest -p jaxrepro.guard.pytest_plugin --jax-guard -n 2"
    (record,) = jaxrepro("check", "--command", command, *flags, "--json", status=1).lines
    assert record["output"].count("test_user.py:3: jax-in-callback") == 1


def test_work_inside_a_library_is_one_finding_at_the_users_line(jaxrepro):
    script = jaxrepro.script("""
        import jax, tqdm
        bar, other = tqdm.tqdm(total=9, mininterval=0), tqdm.tqdm(total=9, mininterval=0)
        def show(done):
            bar.update(done)
        for callback in (show, other.update):
            try:
                jax.jit(lambda n: jax.debug.callback(callback, n))(1); jax.effects_barrier()
            except Exception: pass
        import os; os._exit(0)
    """)
    found = jaxrepro("guard", script, "--jax", "0.4.38", "--with", "tqdm", "--json", status=1).lines
    assert [(f["file"].rpartition("/")[2]) for f in found] == ["script.py", "std.py"]
    assert found[0]["source"] == "bar.update(done)"
