"""How a job is started: its command line, its folder and its variables."""

import contextlib
import json
import os
import re
import shlex
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path

from jaxrepro.corpus.notebook import cell_file
from jaxrepro.environments.build import compile_bytecode
from jaxrepro.environments.environment import Environment
from jaxrepro.environments.project import unpack
from jaxrepro.private_folder import PrivateFolder
from jaxrepro.releases.checkout import Checkout
from jaxrepro.runner.hook import HOOK_DIR
from jaxrepro.runner.job import Job
from jaxrepro.runner.variables import child_variables

_RUN_DOCUMENT = "_jaxrepro_hook.run_document"
_PYTHON_NAME = re.compile(r"python[\d.]*")
_SHIM = """#!/bin/sh
case "$PYTHONPATH" in {ours}*) ;; *) PYTHONPATH={ours}${{PYTHONPATH:+:$PYTHONPATH}} ;; esac
export PYTHONPATH
exec {program} "$@"
"""


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    cwd: Path
    variables: dict[str, str]
    private: PrivateFolder | None


def _argv(
    job: Job, environment: Environment, private: PrivateFolder | None, scratch: Path
) -> list[str]:
    target, python = job.target, str(environment.python)
    if target.module:
        return [python, "-m", target.module, *job.config.args]
    if (document := target.document) and target.path:
        cells = [(cell_file(target.path, c), c.source, c.may_raise) for c in document.cells]
        (file := scratch / "cells.json").write_text(
            json.dumps({"is_notebook": document.is_notebook, "cells": cells})
        )
        return [python, "-m", _RUN_DOCUMENT, str(file), target.name, *job.config.args]
    if target.command is not None:
        with_args = f'{target.command} "$@"' if job.config.args else target.command
        return ["/bin/sh", "-c", with_args, "sh", *job.config.args]
    script = str(target.path if target.is_ours else target.typed or target.path)
    if private and target.path and not target.is_ours:
        script = str(private.place_of(target.path)).removeprefix(f"{private.path}/")
    return [python, "--", script, *job.config.args]


def _overlay(job: Job, environment: Environment, scratch: Path, stop: threading.Event) -> Path:
    """What the run has on top of its environment: a commit of jax, the user's projects."""
    # The name lets a frame in it count as a library's, not as the script's.
    (tree := scratch / "overlay/site-packages").mkdir(parents=True)
    if job.commit:
        Checkout(job.commit[0]).export(job.commit[1], tree)
    for project in job.projects:
        unpack(project, environment, tree, stop)
    if job.alone:
        compile_bytecode(environment.python, tree, stop)
    return tree


def _is_python(program: str) -> bool:
    """Whether it is an interpreter, or a script for one such as pytest."""
    if _PYTHON_NAME.fullmatch(os.path.basename(program)):
        return True
    with contextlib.suppress(OSError), open(program, "rb") as file:
        start = file.read(512)
        return start.startswith(b"#!") and b"python" in start
    return False


def _write_shims(command: str, path: str, lasting_path: list[Path], scratch: Path) -> Path:
    """Stand-ins for the command's Python programs, which put our folders back on PYTHONPATH.

    `PYTHONPATH=. python train.py` would otherwise lose the start-up hook and the user's project.
    """
    (folder := scratch / "shims").mkdir()
    ours = shlex.quote(os.pathsep.join(map(str, lasting_path)))
    for name in {"python", "python3", "pytest", *re.findall(r"\w[\w.-]{0,99}", command)}:
        if (program := shutil.which(name, path=path)) and _is_python(program):
            (folder / name).write_text(
                _SHIM.format(ours=ours, program=shlex.quote(os.path.abspath(program))),
                errors="surrogateescape",
            )
            (folder / name).chmod(0o755)
    return folder


def prepare(job: Job, environment: Environment, scratch: Path, stop: threading.Event) -> Launch:
    cwd = job.folder or Path.cwd()
    variables = child_variables(job.target, environment, job.config.env, job.shell)
    if job.target.is_ours:
        (cwd := scratch / "work").mkdir()
        variables["TMPDIR"] = str(cwd)  # a killed reproducer cannot tidy up
    private = None
    if job.is_private:
        private = PrivateFolder(cwd) if job.target.is_ours else PrivateFolder.copy_of(cwd, scratch)
        (temporary := scratch / "tmp").mkdir()
        cwd = private.path
        variables |= {
            "PWD": str(cwd),
            "TMPDIR": str(temporary),
            "JAXREPRO_PRIVATE_FOLDER": str(cwd),
            "JAXREPRO_USERS_FOLDER": str(private.original or ""),
        }
    lasting_path = [HOOK_DIR]
    if job.commit or job.projects or job.carried.folders:
        tree = _overlay(job, environment, scratch, stop)
        added = [*(private.place_of(f) if private else f for f in job.carried.folders), tree]
        for name, folders in (("PYTHONPATH", added), ("PATH", [tree / "bin"])):
            parts = *map(str, folders), variables.get(name)
            variables[name] = os.pathsep.join(filter(None, parts))
        lasting_path += added
    if job.target.is_notebook and job.target.path:
        cwd = (private.place_of(job.target.path) if private else job.target.path).parent
        # pip must change no environment, however a cell comes to call it.
        ours = {"IPYTHONDIR": str(scratch / "ipython"), "PIP_DRY_RUN": "1", "PWD": str(cwd)}
        variables = {"MPLBACKEND": "Agg"} | variables | ours
    if job.target.command:
        shims = _write_shims(job.target.command, variables["PATH"], lasting_path, scratch)
        variables["PATH"] = f"{shims}{os.pathsep}{variables['PATH']}"
    return Launch(_argv(job, environment, private, scratch), cwd, variables, private)
