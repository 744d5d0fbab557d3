"""A stored run answers only for the same inputs."""

import socket
import subprocess
import sys

import pytest

from conftest import HERE, KNOWS_RELEASE
from machines import USERS_COPY, USERS_VIEW, on

READER = """
    import glob, os, sqlite3, subprocess
    open("config.yaml").read()
    sqlite3.connect("file:../elsewhere/data.db?mode=ro", uri=True).execute("select 1")
    subprocess.run("cat ~/.settings", shell=True)
    os.path.exists("../elsewhere/flag")
    glob.glob("ckpt/*")
    os.rename("../elsewhere/old", "../elsewhere/moved")
    open("../elsewhere/moved/weights").read()
    open("../elsewhere/log", "a").write("ran")
"""
INPUTS = (
    *("project/config.yaml", "elsewhere/data.db", "home/.settings", "elsewhere/old/weights"),
    *("project/ckpt/1", "elsewhere/log"),
)


@on(USERS_VIEW, USERS_COPY)
def test_a_run_is_reused_until_anything_that_it_read_has_changed(machine):
    def is_reused(*flags, **options):
        (record,) = machine("run", script, *HERE, "--resume", "--json", *flags, **options).lines
        assert record["outcome"] == "pass", record["output"]
        return record["reused"]

    machine.write(dict.fromkeys(INPUTS, ""))
    script = machine.script(READER)
    assert (is_reused(), is_reused()) == (False, True)
    machine.write({"elsewhere/unread": "", "home/unread": ""})
    assert is_reused()
    for name in (*INPUTS[:4], "elsewhere/flag", "project/ckpt/2"):
        machine.write({name: ""})
        assert (name, is_reused(), is_reused()) == (name, False, True)
    assert not is_reused(env={"LEARNING_RATE": "1"})
    assert not is_reused("--", "argument")
    machine("envs", "--prune", status=0)
    assert not is_reused()
    assert not is_reused("--in-place")


@pytest.mark.parametrize("way", ["", "copy"])
def test_an_edit_to_a_library_of_the_users_environment_ends_reuse(jaxrepro, way):
    def outcome():
        flags = ("--python", "venv", "--resume", "--json")
        (record,) = jaxrepro("run", script, *flags, env={"JAXREPRO_FILES": way}).lines
        return record["outcome"], record["reused"]

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", jaxrepro.folder / "venv"])
    (packages,) = jaxrepro.folder.glob("venv/lib/*/site-packages")
    jaxrepro.script("SIZE = 1", f"{packages}/library.py")
    script = jaxrepro.script("import library; assert library.SIZE == 1")
    assert [outcome(), outcome()] == [("pass", False), ("pass", True)]
    jaxrepro.script("SIZE = 2", f"{packages}/library.py")
    assert outcome() == ("fail", False)


def test_a_run_that_used_the_network_is_not_reused(jaxrepro):
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"import socket; socket.create_connection({server.getsockname()})"
        assert [jaxrepro.run(source, "--resume")["reused"] for _ in range(2)] == [False, False]


@pytest.mark.parametrize("command", ["bisect", "triage"])
def test_a_search_says_that_it_reuses_runs_and_follows_a_changed_file(jaxrepro, command):
    def search(*more):
        result = jaxrepro(command, script, *flags, "--json", *more, status=0)
        (answer,) = result.lines
        assert ("stored run" in result.stderr) == bool(answer["reused"])
        return answer["changes"][0]["after"], bool(answer["reused"])

    script = jaxrepro.script(f"{KNOWS_RELEASE}assert JAX < open('edge').read()")
    flags = ("--jax", "0.4.31..0.4.35", "--no-blame")
    if command == "triage":
        flags = ("--jax", "0.4.35", "--releases", "0.4.31..0.4.35", "--no-workarounds")
    jaxrepro.script("0.4.34", "edge")
    assert [search(), search(), search("--fresh")] == [("0.4.34", r) for r in (False, True, False)]
    jaxrepro.script("0.4.33", "edge")
    assert search() == ("0.4.33", False)
