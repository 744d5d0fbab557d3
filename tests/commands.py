"""Short ways to call the commands, and scripts for them, that several test files share."""

import subprocess
from pathlib import Path

from uv import find_uv_bin

from conftest import HISTORY
from jaxrepro.envs.pythons import find_python
from jaxrepro.run.store.files import Store
from jaxrepro.system.paths import cache_dir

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


NO_SEARCH = ("--releases", "none", "--no-workarounds")


def compare(jaxrepro, script, *flags, good="0.4.30", bad="0.4.34", status=0, **options):
    ends = "--good", good, "--bad", bad
    return jaxrepro("triage", script, *ends, "--json", *flags, status=status, **options).lines[0]


def synthetic(jaxrepro, body, *flags, **options):
    return compare(jaxrepro, jaxrepro.script(PRELUDE + body), *(flags or NO_SEARCH), **options)


def python_of(jaxrepro, version):
    command = ("--command", "echo $VIRTUAL_ENV > prefix", "--in-place")
    jaxrepro("check", *command, "--jax", version, status=0)
    return Path((jaxrepro.folder / "prefix").read_text().strip(), "bin/python")


def needing(package, body="pass"):
    block = f'# dependencies = ["{package}"]\n# [tool.jaxrepro]\n# jax = false'
    return f"# /// script\n{block}\n# ///\n{body}\n"


def stored(name, kind):
    runs = (run for run in Store(HISTORY).records([name]) if run["kind"] == kind)
    return next(runs) | {"alone": False, "solo": False}


def virtual_environment(folder, python, *requirements):
    uv, cache = find_uv_bin(), ("--cache-dir", cache_dir() / "downloads")
    subprocess.run([uv, "venv", "-q", "-p", find_python(f"=={python}.*").path, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", *cache, "-p", folder, *requirements], check=True)
