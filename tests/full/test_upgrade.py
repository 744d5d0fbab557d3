"""`triage --good --bad` and `bisect --outputs`, on real releases."""

import shutil

import pytest

from commands import NO_SEARCH, PRELUDE, RANGE, bisect, compare, edges, synthetic
from conftest import KNOWS_RELEASE, ROOT
from jaxrepro import api
from jaxrepro.run import output_cache, saved_outputs


def test_a_wrong_result_that_nothing_prints(jaxrepro):
    script = jaxrepro.script("""
        import jax, jax.numpy as jnp, numpy as np
        prices, picks = np.arange(12, dtype=np.int32).reshape(3, 4), np.array([3, 0, 1])
        def with_fee():
            return jax.vmap(lambda row: row[picks])(jnp.asarray(prices)) + 7
        doubled = jnp.asarray(prices) * 2
        bill = jax.jit(with_fee)()
        total = bill[0].sum()
    """)
    flags, in_a_copy = ("--releases", "0.5.2..0.5.3"), {"JAXREPRO_FILES": "copy"}
    found = compare(jaxrepro, script, *flags, good="0.5.2", bad="0.5.3", env=in_a_copy)
    assert (found["symptom"], found["line"]) == ("output", {"file": "script.py", "line": 6})
    assert (found["right"], found["intended"]) == ("good", False)
    assert [(c["after"], c["blame"]) for c in found["changes"]] == [("0.5.3", "jaxlib")]
    assert any("--xla_disable_hlo_passes=constant_folding" in line for line in found["workarounds"])
    assert found["known"] == ["constant_gather_layout"]
    assert "stablehlo.gather" in (jaxrepro.folder / "triage/report.md").read_text()


def test_other_random_numbers_are_intended(jaxrepro):
    script = jaxrepro.script("""
        import jax
        print("bits", jax.random.bits(jax.random.key(3), (2,)))
    """)
    found = compare(jaxrepro, script, "--releases", "none", good="0.4.38", bad="0.5.0")
    assert (found["symptom"], found["intended"], found["blame"]) == ("output", True, "jax")
    assert found["workarounds"][0].startswith(
        'jax.config.update("jax_threefry_partitionable", False)'
    )
    assert found["not_tried"]
    assert not found["undone"]


@pytest.mark.parametrize(("folder", "status"), [("site-packages", "no_change"), ("mine", "found")])
def test_a_notice_on_import_is_output_only_from_the_users_own_module(jaxrepro, folder, status):
    notice = "JAX == '0.4.33' and print('Failed to import', 'its speed-ups')"
    jaxrepro.script(KNOWS_RELEASE + notice, f"{folder}/chatty.py")
    script = jaxrepro.script(f"import sys; sys.path.append('./{folder}'); import chatty; print(1)")
    (found,) = jaxrepro(
        "bisect", script, "--outputs", "--jax", "0.4.31,0.4.33", "--no-blame", "--json"
    ).lines
    assert found["status"] == status


def test_a_slow_loop(jaxrepro):
    script = jaxrepro.script("""
        import jax, jax.numpy as jnp
        @jax.jit
        def savings(rates):
            def year(state, rate):
                cash, debt = state
                return (cash * 0.9 + rate - 0.1 * debt, debt * 0.5 + jnp.tanh(cash)), cash
            return jax.lax.scan(year, (jnp.ones(2), jnp.ones(2)), rates)[1]
        print(savings(jnp.full(1_500_000, 0.03))[-1])
    """)
    found = compare(jaxrepro, script, "--releases", "0.4.31..0.4.33", good="0.4.31", bad="0.4.33")
    assert (found["symptom"], found["phase"], found["function"]) == ("slowdown", "run", "savings")
    assert 1 < found["interval"][0] < found["ratio"] < found["interval"][1]
    assert [(c["after"], c["blame"]) for c in found["changes"]] == [("0.4.33", "jaxlib")]
    assert "--xla_cpu_use_thunk_runtime=false" in found["workarounds"][0]
    assert found["family"] == "small loops on the thunk runtime"
    assert any("ran only the saved module of savings" in note for note in found["notes"])


def test_a_chain_that_rounding_derails_has_no_symptom(jaxrepro):
    shutil.copy(ROOT / "scripts/bench/healthy/sample_hmc.py", jaxrepro.folder)
    found = compare(jaxrepro, "sample_hmc.py", *NO_SEARCH, good="0.6.2", bad="0.8.2", status=1)
    assert any("hmc_samples.npy" in each["where"] for each in found["set_aside"])
    assert (found["symptom"], found["output"], found["computation"]) == (None, None, None)
    assert any("computations" in each for each in found["compared"])


def test_recompiling(jaxrepro):
    body = """
import jax.numpy as jnp, numpy as np
from jax import jit
@jit
def norm(x): return jnp.sqrt(jnp.sum(x * x))
for size in range(60): norm(np.zeros(size + 1 if jax > 31 else 60, np.float32))
"""
    found = synthetic(jaxrepro, body)
    assert (found["symptom"], found["phase"], found["function"]) == ("slowdown", "compile", "norm")
    assert "It recompiles: 60 compiles for norm, against 1." in found["notes"]


def test_plain_python_and_memory(jaxrepro):
    found = synthetic(jaxrepro, "def load():\n    time.sleep(0.5 * (jax > 31))\nload()")
    assert (found["symptom"], found["phase"], found["function"]) == ("slowdown", "python", "load")
    body = "def load():\n    kept = b'x' * (300_000_000 * (jax > 31)); time.sleep(0.2)\nload()"
    found = synthetic(jaxrepro, body)
    assert (found["symptom"], found["function"], found["line"]["line"]) == ("memory", "load", 5)


def test_the_users_files_are_read_and_compared_but_never_written(jaxrepro, tmp_path_factory):
    elsewhere, project = tmp_path_factory.mktemp("elsewhere"), jaxrepro.folder / "my project"
    (elsewhere / "old").mkdir()
    theirs = [project / "w.npy", project / "log.txt", elsewhere / "table.csv", elsewhere / "old/x"]
    jaxrepro.script("7", "data.txt")
    jaxrepro.script(
        PRELUDE
        + f"""
import numpy as np, pathlib, shutil, subprocess
np.save("w.npy", np.ones(3) * int(open("../data.txt").read()))
open({str(theirs[1])!r}, "a").write(" more")
assert (pathlib.Path(__file__).parent / "log.txt").read_text() == "mine more"
subprocess.run("echo > by_a_shell", shell=True)
shutil.rmtree({str(elsewhere / "old")!r}); os.mkdir({str(elsewhere / "old")!r})
pathlib.Path("new").write_text(f"step,loss\\n1,{{0.5 + (jax > 31)}}")
shutil.move("new", {str(theirs[2])!r})
""",
        "my project/script.py",
    )
    for file in theirs:
        file.write_text("mine")
    jaxrepro.folder = project
    found = compare(jaxrepro, "script.py", *NO_SEARCH, "--out", elsewhere / "report")
    assert found["output"]["where"].endswith("table.csv")
    assert (found["output"]["good"], found["output"]["bad"]) == ("1,0.5", "1,1.5")
    assert "w.npy" in found["compared"]
    assert [file.read_text() for file in theirs] == ["mine"] * 4
    assert {file.name for file in project.iterdir()} == {"script.py", "w.npy", "log.txt"}


def test_saved_arrays_and_the_tolerance(jaxrepro):
    body = "import numpy as np; np.savez('out', w=np.array([5, 1 + 0.01 * (jax > 31)]))"
    assert synthetic(jaxrepro, body)["output"] == {
        "where": "w in out.npz",
        "good": "1.0 at [1] of float64[2]",
        "bad": "1.01 at [1] of float64[2]",
    }
    assert synthetic(jaxrepro, body, *NO_SEARCH, "--tolerance", 0.01)["output"] is None


def test_every_array_of_a_file_counts(jaxrepro):
    body = "import numpy as np\nwith open('net', 'wb') as f: np.save(f, 1); np.save(f, [jax])"
    assert synthetic(jaxrepro, body)["output"]["where"] == "array 2 in net"


def test_a_rounded_time_is_no_changed_output(jaxrepro):
    body = "t = time.time(); time.sleep(0.07 * (jax > 31)); print(f'took {time.time() - t:.1f}')"
    assert synthetic(jaxrepro, body)["output"] is None


def test_the_good_side_may_be_the_newer_and_the_printing_line_is_named(jaxrepro):
    flags = "--releases", "0.4.30..0.4.35", "--no-workarounds"
    found = synthetic(jaxrepro, "print('ok')\nprint(jax > 31)", *flags, good="0.4.35", bad="0.4.30")
    assert (edges(found), found["line"]["line"]) == ([("0.4.31", "0.4.33", "fixed")], 5)


def test_a_flag_of_the_users_is_named_with_or_without_a_good_side(jaxrepro):
    body = """
os.environ["XLA_FLAGS"] = "--xla_cpu_enable_fast_math=true --xla_cpu_enable_fast_min_max=true"
if jax > 31 and "min_max" in os.environ["XLA_FLAGS"]: raise RuntimeError("no")
"""
    cure = ["# remove --xla_cpu_enable_fast_min_max=true from XLA_FLAGS"]
    found = synthetic(jaxrepro, body, "--releases", "none")
    assert (found["symptom"], found["workarounds"], found["line"]["line"]) == ("error", cure, 6)
    (alone,) = jaxrepro(
        "triage", "script.py", "--jax", "0.4.34", "--releases", "none", "--json"
    ).lines
    assert (alone["symptom"], alone["workarounds"]) == ("error", cure)


@pytest.mark.parametrize(
    ("body", "said"),
    [("1 / 0", "Both sides end in the same way"), ("assert jax > 31", "Swap --good and --bad")],
)
def test_a_good_side_that_fails_gives_no_symptom(jaxrepro, body, said):
    found = synthetic(jaxrepro, body, status=1)
    assert (found["symptom"], found["alike"]) == (None, False)
    assert said in found["notes"][0]


def test_out_of_time_is_not_alike(jaxrepro):
    found = synthetic(jaxrepro, "time.sleep(60)", "--max-time", 2, status=1)
    assert (found["symptom"], found["alike"]) == (None, False)


def test_a_collector_that_does_not_fit_gives_a_note(jaxrepro):
    """The script's own package called jax stands for a release with other internals."""
    jaxrepro.script("class config:\n    values = {}\n    update = print", "lib/jax/__init__.py")
    body = "print(jax > 31)\nimport jax"
    found = synthetic(jaxrepro, body, *NO_SEARCH, "--env", "PYTHONPATH=lib")
    assert found["symptom"] == "output"
    assert "On jax 0.4.34, computations could not be observed." in found["notes"]


def test_bisect_outputs(jaxrepro):
    flags = (*RANGE, "--outputs", "--no-blame")
    answer = bisect(jaxrepro, "print(time.time(), 1.0 + (jax > 31))", *flags)
    assert (edges(answer), answer["output"]) == (
        [("0.4.31", "0.4.33", "broke")],
        "line 1 of stdout",
    )
    assert bisect(jaxrepro, "print(time.time(), 1 + jax * 1e-7)", *flags)["status"] == "no_change"


def test_exit_status_0_is_all_that_is_claimed(jaxrepro):
    script = jaxrepro.script("pass")
    for command in (
        ("run", "--jax", "0.4.30,0.4.31"),
        ("triage", "--jax", "0.4.30"),
        ("bisect", *RANGE),
    ):
        out = jaxrepro(command[0], script, *command[1:], status=0).stdout
        assert "triage --good A --bad B" in out
        assert "Supported" not in out


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("triage", "--good", "0.4.30"), "needs both --good and --bad"),
        (("triage", "--good", "0.4.30", "--bad", "0.4.30"), "both 0.4.30"),
        (("triage", "--good", "0.4.30", "--bad", "0.4.32"), "yanked"),
        (("triage", "--good", "0.4.30", "--bad", "0.4.31", "--jax", "0.4.31"), "Give one"),
        (("triage", "--good", "0.4.30..0.4.31", "--bad", "0.4.33"), "--releases says"),
        (("triage", "--good", "0.4.30", "--bad", "0.4.31", "--tolerance", "nan"), "out of range"),
        (("bisect", "--tolerance", "0.1"), "needs --outputs"),
        (("bisect", "--outputs", "--metric", "wall_s"), "excludes --metric"),
    ],
)
def test_bad_flags(jaxrepro, args, said):
    assert said in jaxrepro(args[0], jaxrepro.script("pass"), *args[1:], status=2).stderr


def test_the_api(jaxrepro, monkeypatch):
    monkeypatch.chdir(jaxrepro.folder)
    script = jaxrepro.script(PRELUDE + "print(jax > 31)")
    ends = {"good": "0.4.31", "bad": "0.4.33", "results": jaxrepro.results}
    found = api.triage(script, releases="none", workarounds=False, **ends)
    assert (found["symptom"], found["output"]["bad"]) == ("output", "True")
    assert "Changed output" in found["markdown"]
    assert edges(api.bisect(script, outputs=True, **ends)) == [("0.4.31", "0.4.33", "broke")]


def test_saved_outputs_keep_to_their_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXREPRO_CACHE", str(tmp_path))
    monkeypatch.setenv("JAXREPRO_OUTPUTS_LIMIT", "280K")
    for name in "abcde":
        folder = output_cache.new_folder(output_cache.outputs_dir(), name)
        (folder / "stdout").write_bytes(bytes(100_000))
        output_cache.account_for(folder)
    assert sorted(folder.name for folder in output_cache.outputs_dir().iterdir()) == ["d", "e"]
    with pytest.raises(api.Trouble, match="JAXREPRO_OUTPUTS_LIMIT"):
        saved_outputs.folder_of({"id": "a"})
