"""Refuse to record a run whose result is not that of the job as it was stated."""

import os
import re
import shutil
from pathlib import Path

from jaxrepro.environments.environment import Environment
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.runner.evidence import Remains
from jaxrepro.runner.job import Job
from jaxrepro.units import MIB

_COMMAND_NOT_FOUND = 127
# What Python itself says, with no traceback.
_NO_MODULE = re.compile(r".*/python[\d.]*: ((?:No module named|Error while finding module) .*)")
_NEARLY_FULL = 16 * MIB


class OutOfReach(UsageError):
    """The Python that ran jax was started in a way that keeps our settings from it."""


def check_that_it_counts(
    job: Job, environment: Environment, remains: Remains, scratch: Path
) -> None:
    if remains.status != 0 and shutil.disk_usage(scratch).free < _NEARLY_FULL:
        raise Trouble(
            f"The disk that holds {scratch.parent} is full, so the run has no verdict.",
            "Free some space or set TMPDIR, then add --resume.",
        )
    if job.target.command and remains.status == _COMMAND_NOT_FOUND and not remains.logs:
        raise UsageError(
            f"The command could not be started: {remains.output.strip()[-200:]}",
            "Add the package that provides it with --with.",
        )
    if job.target.module and remains.status == 1 and (missing := _NO_MODULE.match(remains.output)):
        raise UsageError(
            f"-m {job.target.module} cannot be started: {missing[1]}",
            "Run from the folder that holds the package, or add it with --with.",
        )
    if job.needs_the_hook and (remains.watched.had_unhooked_jax or not remains.logs):
        raise OutOfReach(
            "The jax options cannot reach this program's Python, so the run was not recorded.",
            "Start it as plain `python`, without -I, -E, -S or an emptied environment, or give "
            "the option as a variable, like --env JAX_ENABLE_X64=1.",
        )
    for log in remains.logs:
        imported = log.facts.get("jax_file")
        if environment.managed and imported and not (job.commit or "PYTHONPATH" in job.config.env):
            inside = Path(os.path.realpath(imported)).is_relative_to(environment.prefix.resolve())
            if not inside:
                raise UsageError(
                    f"The run imported jax from {imported}, not from jax {environment.jax}.",
                    "Add the program that you run with --with (like --with pytest), and keep "
                    "other copies of jax off PYTHONPATH and out of the script's folder.",
                )
