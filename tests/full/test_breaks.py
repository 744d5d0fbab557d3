"""What the evidence names is tried first, and a triage goes on to every break of an upgrade."""

from pathlib import Path

import pytest

from commands import edges
from wheelhouse import OURS, with_an_empty_jax, write_wheel

ENDS = ("--good", "old.txt", "--bad", "new.txt")
# Its results change in 2, `twice` goes in 3, and the keyword `a_top` in 4. `late` goes in 5.
SHAPES = """
import warnings
def double(x): return 2 * x
def rate(): return 0.5 if V < 2 else 0.75
def late():
    warnings.warn("shapes.late is deprecated", DeprecationWarning, 2)
def _old_cap(x, top=None, a_top=None):
    warnings.warn("'a_top' of shapes.cap is deprecated. Use 'top'.", DeprecationWarning, 2)
    return min(x, a_top)
def cap(x, top=None): return min(x, top)
def __getattr__(name):
    if name != "twice" or V >= 3:
        raise AttributeError(f"module 'shapes' has no attribute {name!r}")
    warnings.warn("shapes.twice is deprecated: use shapes.double.", DeprecationWarning, 2)
    return double
if V < 4: cap = _old_cap
if V >= 5: del late
"""
IDLE = [f"idle{number}" for number in range(8)]


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for version in range(1, 6):
        write_wheel(folder, "shapes", str(version), [f"{OURS}extra"] * (version < 5), SHAPES)
    write_wheel(folder, "extra", "1")
    for name in IDLE:
        write_wheel(folder, name, "1")
        write_wheel(folder, name, "2")
    return folder


@pytest.fixture
def triage(jaxrepro, wheels):
    for name, shapes, idle in (("old.txt", 1, 1), ("new.txt", 5, 2)):
        ours = [f"{OURS}shapes=={shapes}", *(f"{OURS}{each}=={idle}" for each in IDLE)]
        jaxrepro.script("\n".join([*with_an_empty_jax(wheels), *ours]), name)

    def run(body, *flags, status=0):
        script = jaxrepro.script(body)
        result = jaxrepro("triage", script, *ENDS, "--json", *flags, status=status)
        return result.lines[0], result.stderr

    return run


def listed(found):
    return [
        (b["package"].removeprefix(OURS), b["after"], b["line"]["line"], b["shown_by"])
        for b in found["breaks"]
    ]


def test_every_break_and_the_versions_that_work(jaxrepro, triage):
    found, said = triage("""
        import shapes, idle0
        x = shapes.twice(3)
        print(shapes.cap(x, a_top=4))
        print(shapes.rate())
    """)
    assert said.index(f"{OURS}shapes 1 to 5") < said.index("[1]")
    assert said.partition("So far. Since when")[0].count("script.py default") <= 4
    assert listed(found) == [
        ("shapes", "2", 4, "run"),
        ("shapes", "3", 2, "run"),
        ("shapes", "4", 3, "run"),
    ]
    assert [each["symptom"] for each in found["breaks"]] == ["output", "error", "error"]
    assert found["breaks"][1]["replacement"] == "shapes.twice is deprecated: use shapes.double."
    assert found["requirement"] == f"{OURS}shapes<2"
    pins = Path(found["works_with"]).read_text().splitlines()
    assert {f"{OURS}shapes==1", f"{OURS}idle0==2", "jax==0.4.38"} <= set(pins)
    flags = "--good", "old.txt", "--bad", found["works_with"], "--json"
    assert jaxrepro("triage", "script.py", *flags, status=0).lines[0]["alike"]


def test_what_lies_behind_a_break_with_no_advice_is_only_warned_of(triage):
    found, said = triage("import shapes\nassert shapes.V < 2\nshapes.late()\nprint(1)")
    assert listed(found) == [("shapes", "2", 2, "run"), ("shapes", None, 3, "warning")]
    assert "more may lie behind these" in said


def test_a_package_that_is_no_longer_required(triage):
    found, said = triage("import shapes, extra\nprint(extra.V)")
    assert (listed(found), found["requirement"]) == ([("extra", None, 1, "run")], f"{OURS}extra")
    assert f"{OURS}extra is gone, since {OURS}shapes 5 no longer requires it" in said
    assert {f"{OURS}extra==1", f"{OURS}shapes==5"} <= set(
        Path(found["works_with"]).read_text().split()
    )


def test_the_program_overrules_its_stand_in(triage):
    found, said = triage("import shapes, idle0\nidle0.V > 1 and shapes.twice", "--first-break")
    assert [(c["package"].removeprefix(OURS), c["after"]) for c in found["culprits"]] == [
        ("idle0", "2"),
        ("shapes", "3"),
    ]
    assert "did not behave like an import of shapes.twice" in said
    assert found["works_with"] is None


def test_the_same_command_goes_on_where_time_ran_out(jaxrepro):
    script = jaxrepro.script("import time; time.sleep(0.5)")
    command = "triage", script, "--jax", "0.4.38", "--repeat", 8, "--json"
    jaxrepro(*command, "--max-time", 3, status=1)
    made = len(jaxrepro.stored())
    (found,) = jaxrepro(*command, status=0).lines
    assert (found["runs"], found["reused"], len(jaxrepro.stored())) == (8, made, 8)
    assert jaxrepro(*command[:4], "--repeat", 1, "--json").lines[0]["reused"] == 0


def test_an_exception_in_jaxs_python_is_jaxs(jaxrepro):
    script = jaxrepro.script("""
        import jax, jax.numpy as jnp
        from jax.sharding import Mesh, PartitionSpec as P
        mesh = Mesh(jax.devices(), ("shop",))
        add_up = lambda sales: jax.lax.psum(sales.sum(), "shop")
        total = jax.shard_map(add_up, mesh=mesh, in_specs=P("shop"), out_specs=P())
        print(jax.vmap(total)(jnp.ones((2, 4))))
    """)
    flags = "--good", "0.8.0", "--bad", "0.8.1", "--releases", "0.8.0..0.8.1", "--first-break"
    result = jaxrepro("triage", script, *flags, "--json", status=0)
    (found,) = result.lines
    assert (edges(found), found["blame"], found["runs"]) == (
        [("0.8.0", "0.8.1", "broke")],
        "jax",
        2,
    )
    assert found["run"]["jax_frames"][0]["file"].startswith("jax/_src/")
    assert "jax/_src/shard_map.py" in (jaxrepro.folder / "triage/report.md").read_text()
    assert "check_vma=False" in found["workarounds"][0]
    assert not [name for name in found["tried"] if "xla_" in name]


def test_a_pool_of_forks_is_the_programs_fault(jaxrepro):
    script = jaxrepro.script("""
        import multiprocessing, threading, time
        import jax.numpy as jnp
        def work(size):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            return float(jnp.tanh(jnp.ones((size, size)) @ jnp.ones((size, size))).sum())
        if __name__ == "__main__":
            work(512)
            with multiprocessing.Pool(1) as pool:
                pool.map(work, [512])
    """)
    (found,) = jaxrepro("triage", script, "--jax", "0.4.38", "--json", status=0).lines
    assert (found["pattern"], found["changes"]) == ("fork-after-jax", [])
    assert (found["tried"], found["known"][0]) == ({"spawned_workers": "cure"}, "fork_after_init")


@pytest.mark.parametrize("body", ["print(lenght)", "open('absent.csv')"])
def test_a_mistake_of_the_programs_own_ends_the_triage(jaxrepro, body):
    (found,) = jaxrepro(
        "triage", jaxrepro.script(body), "--jax", "0.4.38", "--json", status=0
    ).lines
    assert (found["pattern"], found["changes"], found["tried"]) == ("own-error", [], {})
    assert {run["jax"] for run in jaxrepro.stored()} == {"0.4.38"}


def test_a_confirmation_that_another_break_stops_is_not_claimed(triage):
    body = "import shapes\nshapes.twice\nassert shapes.V < 2"
    found, said = triage(body, "--first-break")
    assert [(each["before"], each["after"]) for each in found["culprits"]] == [("2", "3")]
    assert "Another failure keeps the whole program from confirming it" in said


def test_a_warning_that_the_bad_side_got_past_is_not_listed(triage):
    found, _ = triage("""
        import shapes
        shapes.V > 4 or shapes.late()
        assert shapes.V < 2
        shapes.late()
    """)
    assert listed(found) == [("shapes", "2", 3, "run"), ("shapes", None, 4, "warning")]
