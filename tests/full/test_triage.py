import os
import platform
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from commands import python_of
from conftest import HERE, ROOT, eventually, is_alive
from jaxrepro.diagnose.cures.oracle import Cure
from jaxrepro.diagnose.cures.workarounds import catalogue, workarounds_for
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import Job
from jaxrepro.run.run_job import run_job
from jaxrepro.run.verdict.native import function_name
from jaxrepro.search.oracles.failure import ThisFailure
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system import markdown

REWRITES = ROOT / "tests/rewrites"
CALLBACK = REWRITES / "callback_reenters_jax.0.4.38.training_log.py"
DIAGNOSE_ONLY = ("--releases", "none", "--no-workarounds")


def triage(jaxrepro, *args, status=0, **options):
    (found,) = jaxrepro("triage", "--json", *args, status=status, **options).lines
    return found, Path(found["report"]).read_text()


def test_a_callback_deadlock_from_start_to_report(jaxrepro):
    place = ("--python", python_of(jaxrepro, "0.4.38"))
    found, report = triage(
        jaxrepro, CALLBACK, *place, "--releases", "0.4.31,0.4.38,0.5.1", "--archive"
    )
    assert (
        found["diagnosis"]
        == "A callback is waiting for a JAX computation that is queued behind it."
    )
    assert (found["known"][0], found["family"]) == ("callback_reenters_jax", "callback deadlocks")
    assert found["ruled_out"] == found["known"][1:] == ["callback_waits_for_jit"]
    assert found["nearest_good"] == {"older": "0.4.31", "newer": "0.5.1"}
    assert "jax_cpu_enable_async_dispatch" in found["workarounds"][0]
    assert next(iter(found["tried"])) == "async_dispatch_off"
    assert "np.asarray" in found["known_fixes"]["callback_reenters_jax"][0]
    assert found["tried"]["one_blas_thread"] == "no cure"
    for text in (
        "### System info",
        "jaxlib: 0.4.38",
        "issues/25861",
        "Fixed in 0.5.1",
        "Semaphore::Acquire",
    ):
        assert text in report
    assert f"{Path.home()}/" not in report
    assert f"'{platform.node()}'" not in report
    with tarfile.open(found["archive"]) as archive:
        assert any(name.startswith("hlo/") and "jit_train" in name for name in archive.getnames())


def test_a_user_who_is_not_root_and_may_not_ptrace(jaxrepro):
    """The script makes itself untraceable, as Yama would; the user keeps only the right to read."""
    script = jaxrepro.script(
        "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\n" + CALLBACK.read_text()
    )
    python, prefix = python_of(jaxrepro, "0.4.38"), []
    if os.geteuid() == 0:
        jaxrepro.folder.chmod(0o777)
        reading = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
        prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *reading]
    options = {"prefix": prefix, "env": {"JAXREPRO_CACHE": str(jaxrepro.folder / "cache")}}
    # A private copy must read the paths in its calls, which it hides too.
    flags = (script, "--python", python, "--timeout", 8, "--in-place")
    found, report = triage(jaxrepro, *flags, *DIAGNOSE_ONLY, "--max-time", 45, **options)
    assert (found["pattern"], found["known"][0]) == ("callback-dispatches", "callback_reenters_jax")
    assert "right to ptrace" in report
    assert (
        jaxrepro("guard", *flags, "--strict", "--json", status=1, **options).lines[0]["rule"]
        == "jax-in-callback"
    )


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb, which .ci/run installs")
def test_a_crash_gets_gdbs_stack_no_match_and_no_core(jaxrepro):
    flags = ("--jax", "0.4.38", "--set", "jax_enable_x64=true", *DIAGNOSE_ONLY)
    found, report = triage(jaxrepro, REWRITES / "none.0.4.38.null_pointer.py", *flags)
    assert (found["run"]["kind"], found["known"], found["failures"]) == ("SIGSEGV", [], 5)
    assert "string_at" in str(found["run"]["native"][0])
    assert "string_at" in report
    assert not list(jaxrepro.folder.glob("core*"))


def test_a_thread_inside_compiled_code_gets_its_native_stack(jaxrepro):
    source = """
        import jax, jax.numpy as jnp, numpy as np
        modes = jax.jit(lambda x: jnp.linalg.eigvals(x / x.std()).real.max())
        print(modes(np.zeros((6, 6), np.float32)))
    """
    place = ("--jax", "0.4.20", "--timeout", 10)
    found, _ = triage(jaxrepro, jaxrepro.script(source), *place, *DIAGNOSE_ONLY)
    assert (found["pattern"], found["known"]) == ("computing", ["eig_nonfinite"])
    assert "sgeev_" in next(stack for stack in found["run"]["native"] if stack["main"])["frames"]


def test_a_stuck_input_is_a_computation_that_still_runs(jaxrepro):
    found, _ = triage(
        jaxrepro,
        "pmap_stuck_input",
        "--jax",
        "0.4.38",
        "--timeout",
        5,
        "--max-time",
        30,
        *DIAGNOSE_ONLY,
    )
    assert "A computation is still running" in found["diagnosis"]
    assert "may be later" in found["diagnosis"]


@pytest.mark.parametrize(
    ("body", "pattern"),
    [
        ("threading.Event().wait()", "own-lock"),
        ("while True: pass", "own-loop"),
        ("while jax.numpy.ones(3).sum() > 0: pass", "own-loop"),
    ],
)
def test_the_users_own_hang_is_not_blamed_on_jax(jaxrepro, body, pattern):
    script = jaxrepro.script(
        f"import jax, threading\njax.numpy.ones(3).block_until_ready()\n{body}"
    )
    found, _ = triage(jaxrepro, script, "--jax", "0.4.38", "--timeout", 5, "--max-time", 60)
    assert (found["pattern"], found["known"], found["changes"], found["workarounds"]) == (
        pattern,
        [],
        [],
        [],
    )


def test_a_healthy_script_gets_no_diagnosis(jaxrepro):
    found, _ = triage(jaxrepro, jaxrepro.script("pass"), *HERE, "--repeat", 4)
    assert (found["summary"].partition(".")[0], found["diagnosis"]) == (
        "It exited 0 in 4 runs",
        None,
    )


def test_a_workaround_that_the_script_undoes_is_no_cure(jaxrepro):
    source = "import os\nif 'OMP_NUM_THREADS' not in os.environ: os.abort()\n"
    found, _ = triage(jaxrepro, jaxrepro.script(source), *HERE)
    assert found["tried"] == {"one_blas_thread": "cure"}
    found, report = triage(
        jaxrepro, jaxrepro.script(source + "os.environ['OMP_NUM_THREADS'] = '8'"), *HERE
    )
    assert (found["workarounds"], "did not take" in report) == ([], True)
    assert found["report"].endswith("report-2.md")


def test_the_report_fits_and_keeps_hostile_output_as_text(jaxrepro):
    hostile = "```` </details><img src=x> @someone"
    source = (
        f"# {'`' * 50}\n"
        + "x = 1\n" * 30_000
        + f"print({hostile!r} * 500); raise ValueError({hostile!r})"
    )
    _, report = triage(
        jaxrepro, jaxrepro.script(source, "<b>.py"), *HERE, env={"PRIVATE": "hunter2"}
    )
    html = MarkdownIt().render(report)
    assert len(report) < 65_536
    assert "hunter2" not in report
    assert "<img" not in html
    assert "<b>" not in html
    assert "<h3>System info" in html


@pytest.mark.parametrize("interrupt", [True, False])
def test_ctrl_c_and_the_budget_still_give_a_report(jaxrepro, interrupt):
    source = """
        import os, time
        if os.path.exists('ran'): open('again', 'w'); time.sleep(300)
        open('ran', 'w'); 1 / 0
    """
    process = jaxrepro.start(
        "triage",
        jaxrepro.script(source),
        *HERE,
        "--in-place",
        "--max-time",
        600 if interrupt else 6,
    )
    if interrupt:
        eventually((jaxrepro.folder / "again").exists)
        process.send_signal(signal.SIGINT)
    process.communicate()
    report = (jaxrepro.folder / "triage/report.md").read_text()
    assert "ZeroDivisionError" in report
    assert ("interrupted" if interrupt else "Time ran out") in report


def test_a_job_that_is_already_stuck_is_left_running(jaxrepro):
    # Lets any process attach, where Yama would not.
    source = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)\n"
    job = subprocess.Popen(
        [python_of(jaxrepro, "0.4.38"), jaxrepro.script(source + CALLBACK.read_text())],
        cwd=jaxrepro.folder,
        stdout=subprocess.DEVNULL,
    )
    try:
        found = eventually(
            lambda: (f := triage(jaxrepro, "--pid", job.pid)[0])["run"]["kind"] == "deadlock" and f
        )
        assert found["pattern"] == "callback-dispatches"
        assert found["known"][0] == "callback_reenters_jax"
        assert is_alive(job.pid)
        assert "T (stopped)" not in Path(f"/proc/{job.pid}/status").read_text()
    finally:
        job.kill()
        job.wait()


def test_each_workaround_is_one_line_of_python():
    for workaround in catalogue():
        assert (
            sum(
                map(bool, (workaround.option, workaround.env, workaround.xla_flag, workaround.edit))
            )
            == 1
        )
        compile(workaround.line, "line", "single")


@given(st.text("`<>*|\n a_&", min_size=1))
def test_any_text_stays_text_in_markdown(text):
    parser = MarkdownIt()
    (fence,) = parser.parse(markdown.block(text))
    assert fence.content == text.rstrip() + "\n"
    for inline, kind in ((markdown.code(text), "code_inline"), (markdown.plain(text), "text")):
        assert {token.type for token in parser.parseInline(inline)[0].children} <= {kind}


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("xla::Semaphore::Acquire(long)", "xla::Semaphore::Acquire"),
        ("void absl::lts_20230802::Run<a<b>, c>(int) [clone .cold]", "absl::Run"),
        ("xla::(anonymous namespace)::Go(x)::{lambda()#1}::operator()()", "xla::Go"),
        ("pthread_cond_wait@@GLIBC_2.3.2", "pthread_cond_wait"),
    ],
)
def test_native_names_do_not_vary_by_build(symbol, name):
    assert function_name(symbol) == name


def test_a_project_needs_no_second_environment(jaxrepro):
    jaxrepro.script(
        '[project]\nname = "mine"\nversion = "1"\ndependencies = ["iniconfig>=2.1"]\n'
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"',
        "pyproject.toml",
    )
    jaxrepro.script("", "src/mine/__init__.py")
    flags = (jaxrepro.script("import mine; 1 / 0"), "--with", ".", "--jax", "0.4.38")
    _, report = triage(jaxrepro, *flags, *DIAGNOSE_ONLY)
    assert "jaxlib: 0.4.38" in report


@pytest.mark.parametrize(
    ("name", "useful", "useless"),
    [
        ("fusion_emitters_off", "0.11.0", "0.11.1"),
        ("small_loops_compiled_whole", "0.11.2", "0.11.1"),
        ("shardy_off", "0.12.0.1", "0.12.1"),
        ("async_dispatch_off", "0.4.33", "0.4.31"),
    ],
)
def test_a_workaround_is_offered_only_where_it_does_something(jaxrepro, name, useful, useless):
    (workaround,) = (each for each in catalogue() if each.name == name)
    for jax in (useful, useless):
        offered = workarounds_for({"jax": jax, "settings": {"options": {}}}, workaround.helps)
        assert (workaround in offered) == (jax == useful)
    source = "import jax; jax.jit(lambda x: x + 1)(1)"
    script = load_script(jaxrepro.folder / jaxrepro.script(source), "script")
    run = run_job(workaround.applied_to(Job(script, find_release(load_table(), useful))))
    assert Cure([ThisFailure()], [workaround]).read(0, run) is Reading.GOOD


def test_an_error_from_inside_xla_gets_the_compilers_workarounds(jaxrepro):
    found, _ = triage(jaxrepro, "sort_many_operands", "--jax", "0.4.33", "--releases", "none")
    assert found["tried"]["thunk_runtime_off"] == "cure"


def test_a_triage_out_of_time_says_why_releases_went_untested(jaxrepro):
    slow_cure = "import os, time; time.sleep(99 * ('OMP_NUM_THREADS' in os.environ)); os.abort()"
    offline = {"JAXREPRO_CACHE": str(jaxrepro.folder / "cache"), "UV_OFFLINE": "1"}
    python = python_of(jaxrepro, "0.4.38")
    flags = ("--python", python, "--releases", "0.4.30..0.4.31", "--max-time", 15)
    script = jaxrepro.script(slow_cure)
    found, _ = triage(jaxrepro, script, *flags, "--jobs", 2, env=offline, status=1)
    assert any(note.startswith("Time ran out") for note in found["notes"])
    assert any(note.startswith("Not every release could be tested") for note in found["notes"])


def test_a_compile_that_does_not_end_names_its_module(jaxrepro):
    flags = ("--jax", "0.9.2", "--timeout", 5, "--releases", "none")
    with jaxrepro.start("triage", "high_rank_compile", *flags) as process:
        next(line for line in process.stderr if line.startswith("So far"))
        process.terminate()
        assert "The module is jit(apply_gates)." in process.communicate()[0]
