"""Bisection on real releases. The synthetic scripts read jax's version without importing it."""

import hashlib
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from commands import PRELUDE, RANGE, bisect, edges
from conftest import BIN, HERE, eventually


def test_a_script_that_does_not_parse(jaxrepro):
    assert (
        "does not parse"
        in jaxrepro("bisect", jaxrepro.script("def ("), *RANGE, "--jobs", 1, status=2).stderr
    )
    assert len(jaxrepro.stored()) == 1


def test_it_resumes_after_ctrl_c(jaxrepro):
    body = "time.sleep(0.3); assert jax < 33"
    process = jaxrepro.start("bisect", jaxrepro.script(PRELUDE + body), *RANGE)
    eventually(lambda: len(jaxrepro.stored()) >= 3)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert bisect(jaxrepro, body, *RANGE)["reused"] >= 3


@pytest.mark.parametrize(
    ("check", "blamed"),
    [("jax < 30", "jax"), ("jaxlib < 30", "jaxlib"), ("version('numpy') < '2'", "dependencies")],
)
def test_jax_or_jaxlib(jaxrepro, check, blamed):
    (change,) = bisect(jaxrepro, f"assert {check}", "--jax", "0.4.29..0.4.30")["changes"]
    assert change["blame"] == blamed
    assert ("openxla/xla/compare" in (change["link"] or "")) == (blamed == "jaxlib")


def test_jaxlib_varies_over_what_jax_accepts(jaxrepro):
    answer = bisect(jaxrepro, "assert jaxlib < 31", "--jax", "0.4.31", "--jaxlib", "all")
    assert (edges(answer), answer["requirement"]) == (
        [("0.4.30", "0.4.31", "broke")],
        "jaxlib<0.4.31",
    )
    runs = jaxrepro(
        "run",
        jaxrepro.script("import jax"),
        "--jax",
        "0.4.31",
        "--jaxlib",
        "all",
        "--json",
        status=0,
    )
    assert sorted((r["jax"], r["jaxlib"]) for r in runs.lines) == [
        ("0.4.31", "0.4.30"),
        ("0.4.31", "0.4.31"),
    ]
    assert (
        "It accepts: 0.4.38"
        in jaxrepro("run", "--jax", "0.4.38", "--jaxlib", "0.4.30", status=2).stderr
    )


def test_local_wheels(jaxrepro):
    (jaxrepro.folder / "my wheels").mkdir()
    for day in (8, 9, 10, 11):
        version = f"0.4.31.dev{day}"
        with zipfile.ZipFile(
            jaxrepro.folder / f"my wheels/jax-{version}-py3-none-any.whl", "w"
        ) as wheel:
            wheel.writestr("jax/__init__.py", f"DAY = {day}")
            info = f"jax-{version}.dist-info"
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: jax\nVersion: {version}\n"
            )
            wheel.writestr(
                f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{info}/RECORD", "")
    jaxrepro.env["JAXREPRO_CACHE"] = str(jaxrepro.folder / "cache")
    answer = bisect(
        jaxrepro,
        "import jax; assert jax.DAY < 10",
        "--builds",
        "my wheels",
        "--jax",
        "0.4.31.dev9..",
    )
    assert edges(answer) == [("0.4.31.dev9", "0.4.31.dev10", "broke")]
    (record,) = jaxrepro(
        "run", "script.py", "--builds", "my wheels", "--jax", "0.4.31.dev9", "--json"
    ).lines
    assert (record["jax"], record["jaxlib"], record["outcome"]) == ("0.4.31.dev9", "0.4.30", "pass")


@pytest.fixture
def clone(jaxrepro):
    """Twelve commits of a tiny `jax`. The seventh breaks, and the third does not import."""
    folder = jaxrepro.folder / "clone"
    (folder / "jax").mkdir(parents=True)

    def git(*args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *args], cwd=folder, text=True).strip()

    git("init", "-q")
    commits = []
    for number in range(12):
        source = "raise ImportError" if number == 2 else f"__version__ = '0.4.{30 + (number >= 6)}'"
        (folder / "jax/__init__.py").write_text(f"{source}  # {number}\n")
        git("add", ".")
        git("commit", "-qm", f"Change `{number}`")
        commits.append(git("rev-parse", "HEAD"))
    git("tag", "jax-v0.4.30", commits[0])
    git("tag", "jax-v0.4.31", commits[-1])
    return folder, commits, git


def test_the_commit_from_a_clone_that_is_only_read(jaxrepro, clone):
    folder, commits, _ = clone

    def contents():
        return {
            path: hashlib.md5(path.read_bytes()).digest()
            for path in folder.rglob("*")
            if path.is_file()
        }

    before = contents()
    body = "import jax; assert jax.__version__ == '0.4.30'"
    (change,) = bisect(jaxrepro, body, "--jax", "0.4.30..0.4.31", "--checkout", folder)["changes"]
    assert (change["blame"], change["commit"]) == ("jax", commits[6])
    assert contents() == before


def test_a_clone_can_blame_jaxlib_where_releases_do_not_mix(jaxrepro, clone):
    folder, commits, git = clone
    git("tag", "jax-v0.4.33", commits[-1])
    git("tag", "-f", "jax-v0.4.31", commits[3])
    flags = ("assert jaxlib < 33", "--jax", "0.4.31..0.4.33")
    assert bisect(jaxrepro, *flags)["changes"][0]["blame"] is None
    assert bisect(jaxrepro, *flags, "--checkout", folder)["changes"][0]["blame"] == "jaxlib"


def test_git_bisect_run_chases_a_hang_through_check(jaxrepro, clone):
    _, commits, git = clone
    script = Path(
        jaxrepro.folder,
        jaxrepro.script(
            PRELUDE + "import jax\nif jax.__version__ != '0.4.30': threading.Event().wait()"
        ),
    )
    git("bisect", "start", commits[-1], commits[0])
    flags = ("--jax", "0.4.30", "--env", "PYTHONPATH=.", "--env", "PYTHONDONTWRITEBYTECODE=1")
    log = git("bisect", "run", BIN / "jaxrepro", "check", script, *flags, "--signature", "deadlock")
    assert f"{commits[6]} is the first bad commit" in log


@pytest.mark.parametrize(
    ("source", "flags", "status"),
    [
        ("pass", [], 0),
        ("assert False", [], 1),
        ("raise SystemExit(77)", [], 125),
        ("import os; os.abort()", ["--signature", "sigabrt"], 1),
        ("import os; os.abort()", ["--signature", "SIGSEGV"], 125),
        ("import os; os.abort()", ["--signature", "SIGABRT", "--invert"], 0),
        (
            "import os; assert not os.path.exists('x'); open('x', 'w')",
            ["--repeat", 2, "--in-place"],
            1,
        ),
    ],
)
def test_check(jaxrepro, source, flags, status):
    jaxrepro("check", jaxrepro.script(source), *HERE, *flags, status=status)
    assert jaxrepro.stored() == []


def test_with_nothing_to_test_it_exits_1(jaxrepro):
    answer = bisect(jaxrepro, "sys.exit(77)", "--jax", "0.4.30..0.4.31", status=1)
    assert answer["status"] == "untestable"


def test_a_printed_number_and_a_measured_one(jaxrepro):
    body, flags = (
        "print(f'METRIC rate={1 if jax > 30 else 8}')",
        ("--jax", "0.4.30..0.4.31", "--no-blame"),
    )
    answer = bisect(jaxrepro, body, *flags, "--metric", "rate", "--higher-is-better", "--thorough")
    assert edges(answer) == [("0.4.30", "0.4.31", "broke")]
    assert (
        bisect(jaxrepro, body, *flags, "--metric", "peak_rss_mb", "--fresh")["status"]
        == "no_change"
    )


def test_a_replay_tells_jax_from_xla_where_the_releases_do_not_mix(jaxrepro):
    flags = "constant_gather_layout", "--jax", "0.5.2..0.5.3", "--json"
    (change,) = jaxrepro("bisect", *flags, status=0).lines[0]["changes"]
    assert change["blame"] == "jaxlib"
    assert "when jaxlib 0.5.3 compiles it" in change["blame_reason"]


def test_triage_goes_on_to_the_commit(jaxrepro, clone):
    folder, commits, _ = clone
    script = jaxrepro.script("import jax; assert jax.__version__ == '0.4.30'")
    flags = "--jax", "0.4.30..0.4.31", "--no-workarounds", "--checkout", folder, "--json"
    result = jaxrepro("triage", script, *flags, status=0)
    assert result.lines[0]["changes"][0]["commit"] == commits[6]
    assert f"The commit that broke it: {commits[6][:10]}" in result.stderr
