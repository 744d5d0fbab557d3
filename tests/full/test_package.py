"""The wheel, installed far from the checkout with nothing but its core dependencies."""

import json
import shlex
import subprocess
import sys
import textwrap
import zipfile

import pytest
from uv import find_uv_bin

from conftest import KNOWS_RELEASE, ROOT
from jaxrepro.programs.targets import corpus_files


def call(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def test_the_wheel(jaxrepro):
    uv, venv = find_uv_bin(), jaxrepro.folder / "venv"
    call(uv, "build", "--wheel", "-o", jaxrepro.folder / "dist", ROOT)
    (wheel,) = jaxrepro.folder.glob("dist/*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert "jaxrepro/py.typed" in names
    assert any(name.endswith("licenses/LICENSE") for name in names)
    call(uv, "venv", "--python", sys.executable, venv)
    call(uv, "pip", "install", "--compile-bytecode", "--python", venv, wheel)
    installed = {
        p["name"] for p in json.loads(call(uv, "pip", "list", "--format=json", "-p", venv))
    }
    assert not installed & {"jax", "jaxlib", "asv", "distributed"}

    del jaxrepro.env["JAXREPRO_RESULTS"]
    jaxrepro.env["XDG_DATA_HOME"] = str(jaxrepro.folder / "data")

    def installed_jaxrepro(*words, status=0, **options):
        return jaxrepro(*words, program=venv / "bin/jaxrepro", status=status, **options)

    assert wheel.name.split("-")[1] in installed_jaxrepro("--version").stdout
    assert {line["name"] for line in installed_jaxrepro("list", "--json").lines} == {
        *corpus_files()
    }
    assert "[fail]" in installed_jaxrepro("run", "pad_corners", "--jax", "0.4.38").stdout
    assert list(jaxrepro.folder.glob("data/jaxrepro/results/runs/*/pad_corners.jsonl"))
    assert "callback_reenters_jax" in installed_jaxrepro("compare", "0.4.31", "0.4.33").stdout
    installed_jaxrepro("report")
    assert "hang (deadlock)" in (jaxrepro.folder / "site/index.html").read_text()

    script = jaxrepro.script(KNOWS_RELEASE + "assert JAX == '0.4.31'")
    (answer,) = installed_jaxrepro(
        "bisect", script, "--jax", "0.4.31..0.4.34", "--no-blame", "--json"
    ).lines
    assert answer["changes"][0]["after"] == "0.4.33"
    rewrite = ROOT / "tests/rewrites/callback_reenters_jax.0.4.38.training_log.py"
    flags = ("--jax", "0.4.38", "--releases", "none", "--no-workarounds", "--json")
    assert (
        installed_jaxrepro("triage", rewrite, *flags).lines[0]["known"][0]
        == "callback_reenters_jax"
    )

    no_dask = ("run", "pad_corners", "--scheduler", "not an address")
    advice = installed_jaxrepro(*no_dask, status=2).stderr
    assert "jaxrepro[dask]" in advice
    call(*shlex.split(advice.partition("Add it with: ")[2]))
    assert "not a scheduler's address" in installed_jaxrepro(*no_dask, status=2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ver", "verify"),
        ("run pad_c", "pad_corners"),
        ("bisect x --jax 0.4.30..0.12.0.", "0.4.30..0.12.0.1"),
    ],
)
def test_shell_completion(jaxrepro, typed, offered):
    asking = {"COMP_WORDS": f"jaxrepro {typed}", "COMP_CWORD": str(len(typed.split()))}
    result = jaxrepro(env=asking | {"_JAXREPRO_COMPLETE": "bash_complete"}, status=0)
    assert f"plain,{offered}" in result.stdout.split()


def test_windows_is_pointed_to_wsl(jaxrepro):
    source = """
        import sys
        from jaxrepro.cli.main import main
        sys.platform, sys.modules["fcntl"], sys.argv = "win32", None, ["jaxrepro", "list"]
        main()
    """
    result = jaxrepro("-c", textwrap.dedent(source), program="python", status=2)
    assert "WSL" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_python_interface(jaxrepro):
    from jaxrepro import api

    script = jaxrepro.folder / jaxrepro.script(KNOWS_RELEASE + "assert JAX < sys.argv[1]")
    common = {"jax": "0.4.31..0.4.34", "args": ["0.4.33"], "results": jaxrepro.results}
    runs = api.run(script, **common)
    assert [(r["jax"], r["outcome"]) for r in runs] == [
        ("0.4.31", "pass"),
        ("0.4.33", "fail"),
        ("0.4.34", "fail"),
    ]
    assert api.load_results(jaxrepro.results, target="script.py", jax="0.4.33") == [runs[1]]
    (change,) = api.bisect(script, **common)["changes"]
    assert (change["before"], change["after"], change["direction"]) == ("0.4.31", "0.4.33", "broke")
    with pytest.raises(api.UsageError, match="yanked"):
        api.run(script, jax="0.4.32")
