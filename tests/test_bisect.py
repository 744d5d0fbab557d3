"""Bisection on real releases. The synthetic scripts read jax's version without importing it."""

import hashlib
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from conftest import BIN, HERE, eventually

RANGE = ("--jax", "0.4.28..0.4.36")  # 28, 29, 30, 31, 33, 34, 35, 36
PRELUDE = """
import os, sys, threading, time
from importlib.metadata import version
jax, jaxlib = (int(version(name).split(".")[2]) for name in ("jax", "jaxlib"))
"""


def bisect(jaxrepro, body, *flags, status=0):
    (answer,) = jaxrepro(
        "bisect", jaxrepro.script(PRELUDE + body), "--json", *flags, status=status
    ).lines
    return answer


def edges(answer):
    return [(c["before"], c["after"], c["direction"]) for c in answer["changes"]]


def test_the_callback_deadlock(jaxrepro):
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


@pytest.mark.slow
def test_a_window_of_one_release_among_other_failures(jaxrepro):
    body = "if jax < 30: os.no_such_api\nif jax == 34: os.abort()"
    answer = bisect(jaxrepro, body, *RANGE, "--no-blame")
    assert edges(answer) == [("0.4.33", "0.4.34", "broke"), ("0.4.34", "0.4.35", "fixed")]
    assert answer["requirement"] == "jax!=0.4.34"
    picked = bisect(jaxrepro, body, *RANGE, "--no-blame", "--signature", "no_such_api")
    assert edges(picked) == [("0.4.29", "0.4.30", "fixed")]
    assert picked["requirement"] == "jax>=0.4.30"


def test_another_crash_makes_a_gap_and_not_a_guess(jaxrepro):
    newest_ends_last = "time.sleep(3 * (jax == 36))\n"
    body = "if jax in (31, 33): os.abort()\nif jax > 33: os.abort()"
    answer = bisect(jaxrepro, newest_ends_last + body, *RANGE)
    assert edges(answer) == [("0.4.30", "0.4.34", "broke")]
    assert answer["changes"][0]["gap"] == ["0.4.31", "0.4.33"]
    assert answer["requirement"] == "jax<0.4.31"


def test_a_flaky_fix_with_good_newer_than_bad(jaxrepro):
    body = """
open(f"tries{jax}", "a").write("x")
assert jax > 30 or os.path.getsize(f"tries{jax}") % 3"""
    answer = bisect(jaxrepro, body, "--good", "0.4.36", "--bad", "0.4.28", "--no-blame")
    assert edges(answer) == [("0.4.30", "0.4.31", "fixed")]
    assert answer["failure_rate"] < 0.5


@pytest.mark.parametrize(
    ("body", "status"),
    [("", "never_fails"), ("assert False", "always_fails"), ("sys.exit(77)", "untestable")],
)
def test_no_edge_is_a_plain_statement(jaxrepro, body, status):
    answer = bisect(jaxrepro, body, *RANGE, status=int(status == "untestable"))
    assert (answer["status"], answer["changes"], answer["not_run"]) == (status, [], [])


def test_a_script_that_does_not_parse(jaxrepro):
    assert (
        "does not parse"
        in jaxrepro("bisect", jaxrepro.script("def ("), *RANGE, "--jobs", 1, status=2).stderr
    )
    assert len(jaxrepro.stored()) == 1


def test_out_of_budget_it_says_what_it_knows_and_later_goes_on(jaxrepro):
    body = "assert jax < 33"
    early = bisect(jaxrepro, body, *RANGE, "--max-runs", 2, status=1)
    assert (early["status"], early["runs"], early["bad"]) == ("unfinished", 2, ["0.4.36"])
    assert all(change["gap"] for change in early["changes"])
    later = bisect(jaxrepro, body, *RANGE)
    assert (edges(later), later["reused"]) == ([("0.4.31", "0.4.33", "broke")], 2)
    assert bisect(jaxrepro, body, *RANGE)["runs"] == 0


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


def test_a_number(jaxrepro):
    body = "print(f'METRIC cost={(8 if 31 <= jax <= 34 else 1) + time.time() % 0.1}')"
    answer = bisect(jaxrepro, body, *RANGE, "--metric", "cost", "--no-blame")
    assert edges(answer) == [("0.4.30", "0.4.31", "broke"), ("0.4.34", "0.4.35", "fixed")]
    low, high = answer["changes"][0]["interval"]
    assert 6 < low < answer["changes"][0]["ratio"] < high < 10
    assert answer["requirement"] == "jax!=0.4.31,!=0.4.33,!=0.4.34"
    assert bisect(jaxrepro, body, *RANGE, "--metric", "peak_rss_mb")["status"] == "no_change"
    assert (
        "choose from: cost"
        in jaxrepro("bisect", "script.py", *RANGE, "--metric", "cots", status=2).stderr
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
        ("import os; assert not os.path.exists('x'); open('x', 'w')", ["--repeat", 2], 1),
    ],
)
def test_check(jaxrepro, source, flags, status):
    jaxrepro("check", jaxrepro.script(source), *HERE, *flags, status=status)
    assert jaxrepro.stored() == []
