import re
import resource
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from conftest import HERE, ROOT, eventually


def test_two_commands_write_at_once(jaxrepro):
    flags = ("run", jaxrepro.script("print('x' * 9000); 1 / 0"), *HERE, "--repeat", 15)
    for process in [jaxrepro.start(*flags), jaxrepro.start(*flags)]:
        process.communicate()
    assert len({record["id"] for record in jaxrepro.stored()}) == 30


def test_resume_finishes_the_killed_sweep_and_not_an_earlier_one(jaxrepro):
    flags = (
        "run",
        jaxrepro.script("import time; time.sleep(0.5)"),
        *HERE,
        "--repeat",
        6,
        "--jobs",
        1,
    )
    jaxrepro(*flags, status=0)
    harness = jaxrepro.start(*flags)
    eventually(lambda: len(jaxrepro.stored()) >= 8)
    harness.kill()
    harness.communicate()
    assert 8 <= len(jaxrepro.stored()) < 12

    assert len(jaxrepro(*flags, "--resume", "--json", status=0).lines) == 6
    assert len(jaxrepro.stored()) == 12
    jaxrepro(*flags, "--resume", status=0)
    assert len(jaxrepro.stored()) == 12


def test_resume_reuses_only_the_same_experiment(jaxrepro):
    source = "import time; time.sleep(1.5)"
    assert jaxrepro.run(source, "--timeout", 0.5)["timed_out"]
    assert not jaxrepro.run(source, "--resume")["reused"]
    assert jaxrepro.run(source, "--resume")["reused"]
    assert not jaxrepro.run(source, "--resume", "--env", "A=1")["reused"]
    assert not jaxrepro.run(source, "--resume", env={"OMP_NUM_THREADS": "1"})["reused"]
    assert not jaxrepro.run("pass", "--resume")["reused"]


def test_a_torn_or_newer_line_costs_no_other(jaxrepro):
    jaxrepro.run("pass")
    (file,) = jaxrepro.results.glob("runs/*/*.jsonl")
    file.write_text(file.read_text() + '{"format":99}\n[]\n{"format":1,"id":"cut')
    jaxrepro.run("pass")
    result = jaxrepro("show", "--all", "--json", status=0)
    assert len(result.lines) == 2
    assert "2 line(s)" in result.stderr
    assert "newer jaxrepro" in result.stderr


def test_a_write_that_runs_out_of_room_leaves_whole_lines(jaxrepro):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    flags = ("run", jaxrepro.script("pass"), *HERE, "--repeat", 6, "--jobs", 1)
    result = jaxrepro(*flags, preexec_fn=limit_file_size, status=3)
    assert "Free some space" in result.stderr
    assert 0 < (kept := len(jaxrepro.stored())) < 6
    jaxrepro(*flags, "--resume", status=0)
    assert len(jaxrepro.stored()) == kept + 6  # the list of what those had read found no room


@pytest.mark.parametrize(
    "damage",
    [{"wall_s": None}, {"outcome": "odd"}, {"metrics": None}, {"jax": "x"}, {"stacks": [{}]}],
    ids=str,
)
def test_a_record_with_a_wrong_field_is_passed_over(jaxrepro, damage):
    record = jaxrepro.run("pass")
    jaxrepro.store([record | {"id": "damaged"} | damage, record | {"id": "later", "new_key": 1}])
    shown = jaxrepro("show", "--all", "--json", status=0)
    assert {line["id"]: line.get("new_key") for line in shown.lines} == {
        record["id"]: None,
        "later": 1,
    }
    assert "1 line(s)" in shown.stderr
    jaxrepro("report", status=0)


def test_a_store_named_by_the_variable_says_what_it_leaves_out(jaxrepro):
    assert "reference results are left out" in jaxrepro("compare", "0.4.31", "0.4.33").stderr


def test_runs_in_a_checkout_leave_it_clean_until_they_are_kept(jaxrepro):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=jaxrepro.folder, text=True)

    for name in ("harness", "repros", "timings", "results/history"):
        shutil.copytree(ROOT / name, jaxrepro.folder / name)
    for name in (".gitignore", "pyproject.toml"):
        shutil.copy(ROOT / name, jaxrepro.folder)
    script = jaxrepro.script("pass")
    git("init", "-q")
    git("add", "-A")
    del jaxrepro.env["JAXREPRO_RESULTS"]
    jaxrepro.env["PYTHONPATH"] = str(jaxrepro.folder / "harness")
    jaxrepro("run", "pad_corners", script, "--jax", "0.4.38", status=0)
    assert {record["repro"] for record in jaxrepro.stored()} == {"pad_corners", script}
    assert git("diff", "--name-only") + git("ls-files", "-o", "--exclude-standard") == ""
    shown = jaxrepro("show", "pad_corners", "--jax", "0.4.38", "--all", "--json").lines
    assert len(shown) > 1

    assert [jaxrepro("keep", "--json").lines[0]["added"] for _ in range(2)] == [1, 0]
    changed = git("diff", "--name-only") + git("ls-files", "-o", "--exclude-standard")
    assert re.fullmatch(r"results/history/runs/\w+/pad_corners.jsonl\n", changed)
    assert jaxrepro("show", "pad_corners", "--jax", "0.4.38", "--all", "--json").lines == shown


def test_ctrl_c_leaves_a_whole_junit_file(jaxrepro):
    flags = (
        jaxrepro.script("import time; time.sleep(0.5)"),
        *HERE,
        "--repeat",
        50,
        "--jobs",
        1,
        "--junit",
        "out.xml",
    )
    harness = jaxrepro.start("run", *flags)
    eventually(lambda: len(jaxrepro.stored()) >= 2)
    harness.send_signal(signal.SIGINT)
    harness.communicate()
    junit = ElementTree.parse(jaxrepro.folder / "out.xml").getroot()
    assert (harness.returncode, junit.get("tests")) == (130, "50")
    assert 0 < int(junit.get("errors")) < 50
