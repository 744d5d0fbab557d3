"""Single tests of real pytest processes, and `compare` of a suite on real releases."""

import subprocess
from xml.etree import ElementTree

from conftest import HERE, KNOWS_RELEASE

EVERY_ENDING = """
    import os, subprocess, sys, threading, pytest

    def test_passes(): pass
    def test_crashes(): os.abort()
    def test_raises(): {}["key"]
    def test_hangs(): threading.Event().wait()
    def test_skips(): pytest.skip()

    @pytest.mark.parametrize("login", ["https://me:hunter2hunter2@example.org"])
    def test_checks(login): assert not login

    def test_starts_another_pytest(tmp_path):
        (tmp_path / "test_inner.py").write_text("def test_inner(): assert 0")
        assert subprocess.run([sys.executable, "-m", "pytest", tmp_path], env={}).returncode == 1
        assert subprocess.run([sys.executable, "-m", "pytest", tmp_path]).returncode == 1
"""


def endings(record):
    results = record["test_results"].items()
    return {name.partition("::")[2].partition("[")[0]: each["outcome"] for name, each in results}


def test_each_test_has_its_result_and_a_crash_or_a_hang_ends_only_that_one(jaxrepro):
    jaxrepro.script(EVERY_ENDING, "test_it.py")
    command = "run", "--command", "pytest", *HERE, "--json"
    result = jaxrepro(*command, "--junit", "out.xml", status=1)
    (record,) = result.lines
    assert (record["outcome"], record["tests_left"]) == ("crash", 0)
    assert endings(record) == {
        "test_passes": "pass",
        "test_crashes": "crash",
        "test_raises": "error",
        "test_hangs": "hang",
        "test_skips": "skip",
        "test_checks": "fail",
        "test_starts_another_pytest": "pass",
    }
    raised = record["test_results"]["test_it.py::test_raises"]
    assert (raised["kind"], raised["frames"][0]["line"]) == ("KeyError", 5)
    junit = (jaxrepro.folder / "out.xml").read_text()
    counts = [ElementTree.fromstring(junit).get(name) for name in ("tests", "failures", "skipped")]
    assert counts == ["7", "4", "1"]
    assert "hunter2" not in result.stdout + junit

    hidden = next(name for name in record["test_results"] if "test_checks" in name)
    (chosen,) = jaxrepro(*command, "--test", hidden, status=1).lines
    assert endings(chosen) == {"test_checks": "fail"}


def test_a_file_whose_import_crashes_is_passed_over_unless_x_was_given(jaxrepro):
    jaxrepro.script("import os; os.abort()", "test_a.py")
    jaxrepro.script("def test_b(): pass", "test_b.py")
    for command, after in (("pytest", {"test_b": "pass"}), ("pytest -x", {})):
        (record,) = jaxrepro("run", "--command", command, *HERE, "--json", status=1).lines
        assert endings(record) == {"": "crash"} | after


PROJECT = """
    [project]
    name = "tiny-lib"
    version = "1.0"
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
"""
SUITE = f"""
{KNOWS_RELEASE}
def test_fine(): pass

def test_one():
    if JAX > "0.4.30": raise ValueError("not on 8 devices")

def test_two():
    if JAX > "0.4.30": raise ValueError("not on 2 devices")
"""


def test_a_librarys_tests_from_its_repository_get_a_cause_for_each_break(jaxrepro):
    jaxrepro.script(PROJECT, "lib/pyproject.toml")
    jaxrepro.script("", "lib/tiny_lib/__init__.py")
    jaxrepro.script(SUITE, "lib/tests/test_jax.py")
    writes = "def test_writes(): open('tests/test_jax.py', 'w').close()"
    jaxrepro.script(f"from numpy import Inf\n{writes}", "lib/tests/test_numpy.py")
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a; git tag v1"
    subprocess.run(git, shell=True, cwd=jaxrepro.folder / "lib", check=True)
    data = f'name = "tiny-lib"\ntests = ["tests"]\nrepository = "{jaxrepro.folder / "lib"}"'
    library = "--library", jaxrepro.script(data, "tiny.toml") + "==1"

    result = jaxrepro("compare", "0.4.29", "0.4.31", *library, "--json", status=1)
    facts = "library", "tests", "before", "after", "blame", "fault"
    of_jax = ["tests/test_jax.py::test_one", "tests/test_jax.py::test_two"]
    assert [tuple(map(line.get, facts)) for line in result.lines] == [
        ("tiny-lib", of_jax, "0.4.30", "0.4.31", "jax", "jax"),
        ("tiny-lib", ["tests/test_numpy.py::test_writes"], "0.4.29", "0.4.30", "numpy", "package"),
    ]
    assert "it passes 1 of the 1 that broke so" in result.stderr

    _, *words = result.lines[0]["command"].split()
    triage = jaxrepro(*words, "--releases", "none", "--no-workarounds", "--json", status=0)
    assert triage.lines[0]["run"]["tests"] == [words[-1]]


def test_a_command_that_runs_no_test_has_no_verdict(jaxrepro):
    result = jaxrepro("compare", "0.4.30", "0.4.31", "--command", "true", status=1)
    assert "No test of pytest's passed on either side" in result.stdout
    assert "no whole verdict" in result.stdout
