"""How a job is started: its command line, its folder and its variables."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from jaxrepro.environments.build import compile_bytecode
from jaxrepro.environments.environment import Environment
from jaxrepro.environments.project import unpack
from jaxrepro.releases.checkout import Checkout
from jaxrepro.runner.job import Job
from jaxrepro.runner.variables import child_variables


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    cwd: Path
    variables: dict[str, str]


def _argv(job: Job, environment: Environment) -> list[str]:
    target = job.target
    if target.command is not None:
        with_args = f'{target.command} "$@"' if job.config.args else target.command
        return ["/bin/sh", "-c", with_args, "sh", *job.config.args]
    script = str(target.path if target.is_ours else target.typed or target.path)
    return [str(environment.python), "--", script, *job.config.args]


def _overlay(job: Job, environment: Environment, scratch: Path, stop: threading.Event) -> Path:
    """What the run has on top of its environment: a commit of jax, the user's projects."""
    # The name lets a frame in it count as a library's, not as the script's.
    (tree := scratch / "overlay/site-packages").mkdir(parents=True)
    if job.commit:
        Checkout(job.commit[0]).export(job.commit[1], tree)
    for project in job.overrides.projects:
        unpack(project, environment, tree, stop)
    if job.alone:
        compile_bytecode(environment.python, tree, stop)
    return tree


def prepare(job: Job, environment: Environment, scratch: Path, stop: threading.Event) -> Launch:
    cwd = job.folder or Path.cwd()
    variables = child_variables(job.target, environment, job.config.env, job.shell)
    if job.target.is_ours:
        (cwd := scratch / "work").mkdir()
        variables["TMPDIR"] = str(cwd)  # a killed reproducer cannot tidy up
    if job.target.command:
        variables["JAXREPRO_FOLLOW_TESTS"] = "1"
    if job.commit or job.overrides.projects:
        tree = _overlay(job, environment, scratch, stop)
        for name, folder in (("PYTHONPATH", tree), ("PATH", tree / "bin")):
            variables[name] = os.pathsep.join(filter(None, (str(folder), variables.get(name))))
    return Launch(_argv(job, environment), cwd, variables)
