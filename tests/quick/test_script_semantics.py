"""A script must not be able to tell the harness from `python script.py`."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import HERE
from jaxrepro.run.written import kept_files

LOOK_AROUND = """
    import json, multiprocessing, os, signal, sys
    import neighbour
    def square(x): return x * x
    if __name__ == "__main__":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            squared = pool.apply(square, [neighbour.VALUE])
        seen = [sys.argv, __file__, sys.path, os.getcwd(), squared, "jax" in sys.modules]
        seen += [str(signal.getsignal(n)) for n in (signal.SIGINT, signal.SIGTERM)]
        json.dump(seen, open("seen.json", "w"))
"""


def test_it_sees_what_plain_python_shows(jaxrepro):
    jaxrepro.script("VALUE = 7", "odd dir/neighbour.py")
    script = jaxrepro.script(LOOK_AROUND, "odd dir/é [x] $HOME;.py")
    arguments = ["--jax", "two words", "--", "$(x)"]
    subprocess.run([sys.executable, script, *arguments], cwd=jaxrepro.folder, env=jaxrepro.env)
    plain = (jaxrepro.folder / "seen.json").read_text()
    result = jaxrepro("run", script, *HERE, "--", *arguments, status=0)
    assert (kept_files(jaxrepro.stored()[0]) / "files/seen.json").read_text() == plain
    assert "é [x] $HOME;.py" in result.stdout


def test_the_users_own_sitecustomize_still_runs(jaxrepro):
    jaxrepro.script("import builtins; builtins.MARK = 1", "lib/sitecustomize.py")
    assert jaxrepro.run("MARK", env={"PYTHONPATH": "lib"})["outcome"] == "pass"


def test_metrics_survive_a_flood_of_output(jaxrepro):
    record = jaxrepro.run("""
        print("METRIC early=1.5"); print("x" * 5_000_000); print("not a METRIC fake=1")
        print("METRIC nan=nan"); print("METRIC last=2e-3", end="")
    """)
    assert record["metrics"] == {"early": 1.5, "last": 0.002}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("///\n", "/// \n").encode(),
    ],
    ids=["bom", "crlf", "trailing_space"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(jaxrepro, save):
    text = (
        '# /// script\n# [tool.jaxrepro]\n# env = { A = "1" }\n# ///\nimport os; os.environ["A"]\n'
    )
    clean = jaxrepro.run(text)
    (jaxrepro.folder / "script.py").write_bytes(save(text))
    (saved,) = jaxrepro("run", "script.py", *HERE, "--json", status=0).lines
    assert saved["fingerprint"] == clean["fingerprint"]


def test_the_fingerprint_follows_code_and_neighbours_but_not_prose(jaxrepro):
    jaxrepro.script("A = 1", "neighbour.py")
    first = jaxrepro.run('"""One."""\nimport neighbour')["fingerprint"]
    assert jaxrepro.run('"""Two\nlines."""\nimport neighbour')["fingerprint"] == first
    jaxrepro.script("A = 2", "neighbour.py")
    assert jaxrepro.run('"""One."""\nimport neighbour')["fingerprint"] != first


def test_a_record_names_nobody_and_keeps_no_secret(jaxrepro):
    source = """
        import os, platform
        print(os.environ["LOGNAME"], platform.node(), os.path.expanduser("~/data"), os.getcwd())
        print("\\x1b[2Jhttps://me:hunter2@example.org")
        raise OSError(os.path.abspath(__file__))
    """
    env = {"LOGNAME": "ada_l", "OMP_NUM_THREADS": "3", "UNRELATED": "private"}
    record = jaxrepro.run(source, "--env", "HF_TOKEN=hunter2", env=env)
    text = str(jaxrepro.stored())
    for private in (
        "ada_l",
        "hunter2",
        "private",
        f"{Path.home()}/",
        str(jaxrepro.folder),
        "\\x1b",
    ):
        assert private not in text
    assert record["output"].split()[0] == "<user>"
    assert platform.node() == "localhost" or platform.node() not in record["output"].split()
    assert record["settings"]["env"]["OMP_NUM_THREADS"] == "3"


def test_an_images_version_label_is_not_a_tuning_variable(jaxrepro):
    stored = str(jaxrepro.run("pass", env={"NCCL_VERSION": "2.27", "NCCL_DEBUG": "INFO"}))
    assert "NCCL_DEBUG" in stored
    assert "NCCL_VERSION" not in stored


def test_bytecode_is_kept_in_our_cache_even_where_python_is_told_to_write_none(jaxrepro):
    jaxrepro.script("x = 1", "helper.py")
    env = {"PYTHONDONTWRITEBYTECODE": "1", "JAXREPRO_CACHE": str(jaxrepro.folder / "cache")}
    record = jaxrepro.run("import helper, sys; assert sys.dont_write_bytecode", env=env)
    (compiled,) = jaxrepro.folder.rglob("helper*.pyc")
    assert (record["outcome"], compiled.is_relative_to(jaxrepro.folder / "cache")) == ("pass", True)


def test_kept_bytecode_is_not_used_after_a_quick_edit_of_the_same_size(jaxrepro):
    env = {"JAXREPRO_CACHE": str(jaxrepro.folder / "cache")}
    for number in (1, 2):
        os.utime(jaxrepro.folder / jaxrepro.script(f"x = {number}", "helper.py"), (1e9, 1e9))
        record = jaxrepro.run(f"import helper; assert helper.x == {number}", env=env)
        assert record["outcome"] == "pass"
