"""A library's test suite across releases: --with ., the requirement line, JUnit and Markdown."""

from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from conftest import HERE
from jaxrepro.run.sweep.requirement import supported_line

PROJECT = """
    [project]
    name = "tiny-lib"
    version = "1.0"
    dependencies = ["jax>=0.9"]
    [project.optional-dependencies]
    test = ["tiny-lib[runner]"]
    runner = ["pytest"]
    docs = ["no-such-package"]
    [build-system]
    requires = ["hatchling"]
    build-backend = "hatchling.build"
"""
SUITE = """
    import importlib.metadata, threading, tiny_lib
    JAX = importlib.metadata.version("jax")

    def test_answer():
        assert tiny_lib.ANSWER == 42 and JAX != "0.4.31", "<wrong> & \\x1b\\0 ```"

    def test_waits():
        if JAX == "0.4.35":
            threading.Event().wait()
"""
SUITE_RUN = ("run", "--command", "pytest -x", "--with", ".[test]")


def test_a_suite_on_three_releases(jaxrepro):
    jaxrepro.script(PROJECT, "pyproject.toml")
    jaxrepro.script("ANSWER = 42", "src/tiny_lib/__init__.py")
    jaxrepro.script(SUITE, "tests/test_it.py")
    files = ("--junit", "out/junit.xml", "--markdown", "out/summary.md")
    result = jaxrepro(*SUITE_RUN, "--jax", "0.4.31,0.4.33,0.4.35", *files, status=1)
    assert "in tests/test_it.py::test_waits" in result.stdout
    assert "failed: tests/test_it.py::test_answer" in result.stdout
    assert "1 between 0.4.31 and 0.4.35 did not run" in result.stdout
    assert result.stdout.endswith("Supported: jax>=0.4.33,<0.4.35\n")

    junit = ElementTree.parse(jaxrepro.folder / "out/junit.xml").getroot()
    assert (junit.get("tests"), junit.get("failures")) == ("5", "2")
    failures = {s.get("name"): f for s in junit for f in s.iter("failure")}
    assert "hang (deadlock)" in failures["jax 0.4.35"].get("message")
    assert "<wrong> &" in failures["jax 0.4.31"].text
    summary = (jaxrepro.folder / "out/summary.md").read_text()
    assert "| 0.4.33 | pass |" in summary
    assert "`Supported: jax>=0.4.33,<0.4.35`" in summary

    jaxrepro.script("ANSWER = 41", "src/tiny_lib/__init__.py")
    edited = jaxrepro(*SUITE_RUN, "--jax", "0.4.33", "--resume", "--json", status=1)
    assert "installing" not in edited.stderr
    assert edited.lines[0]["tests"] == ["tests/test_it.py::test_answer"]
    assert edited.lines[0]["packages"]["tiny-lib"] == "1.0"
    assert (
        "no extra called tset"
        in jaxrepro("run", "pad_corners", "--with", ".[tset]", status=2).stderr
    )


def test_a_folder_that_is_no_project(jaxrepro):
    assert "pyproject.toml" in jaxrepro(*SUITE_RUN, status=2).stderr


@pytest.mark.parametrize("pytest_flags", ["", "-n 1"])
def test_a_suite_that_times_out_names_its_test(jaxrepro, pytest_flags):
    jaxrepro.script("import time\ndef test_a(): pass\ndef test_b(): time.sleep(99)", "test_x.py")
    command = ("--command", f"pytest {pytest_flags}", "--timeout", 8)
    (record,) = jaxrepro("run", *command, *HERE, "--json", status=1).lines
    assert (record["outcome"], record["tests"]) == ("hang", ["test_x.py::test_b"])


def test_a_suite_that_outlasts_the_timeout_is_no_hang_while_its_tests_move_on(jaxrepro):
    tests = "".join(f"def test_{n}(): time.sleep(1)\n" for n in range(7))
    jaxrepro.script(f"import time\n{tests}", "test_x.py")
    command = ("run", "--command", "pytest test_x.py", "--timeout", 6, *HERE, "--json")
    (record,) = jaxrepro(*command, status=0).lines
    assert record["wall_s"] > record["timeout_s"]
    assert jaxrepro(*command, "--resume", status=0).lines[0]["reused"]


@given(st.lists(st.booleans(), min_size=1, max_size=12))
def test_the_requirement_admits_exactly_the_releases_that_passed(passed):
    records = [
        {"jax": f"0.{n}.0", "outcome": "pass" if ok else "hang"} for n, ok in enumerate(passed)
    ]
    line = supported_line(records)
    admitted = [bool(line) and record["jax"] in Requirement(line).specifier for record in records]
    assert admitted == passed
