"""Refuse to record a run whose result is not that of the job as it was stated."""

import os
import re
import shutil
from pathlib import Path

from jaxrepro.envs.environment import Environment
from jaxrepro.run.evidence import Remains
from jaxrepro.run.job import Job
from jaxrepro.run.privacy.scrub import printable
from jaxrepro.system.errors import Trouble, UsageError
from jaxrepro.system.processes._jaxrepro_files import landlock
from jaxrepro.system.processes.private_files import PrivateFiles
from jaxrepro.system.processes.protection import CHOICE, CausedByProtection, Way
from jaxrepro.system.units import MIB

_COMMAND_NOT_FOUND = 127
# What Python itself says, with no traceback.
_NO_MODULE = re.compile(r".*/python[\d.]*: ((?:No module named|Error while finding module) .*)")
_NEARLY_FULL = 16 * MIB

# Errors that the keeper cannot foresee, and that a program hardly meets with no protection.
_OF_ANY_WAY = r'Value too large for defined data type|Interrupted system call|"no new privileges"'
_SIGNS_OF_PROTECTION = {
    Way.VIEW: re.compile(_OF_ANY_WAY),
    Way.COPY: re.compile(_OF_ANY_WAY),
    Way.PLAIN_COPY: re.compile(
        rf"{_OF_ANY_WAY}|(?i:Permission.denied)|Invalid cross-device link|readonly database"
        "|unable to open database file"
    ),
}
_WAYS_OUT = {
    Way.VIEW: f"Let it write elsewhere, or set {CHOICE}=copy to use a copy of the files instead.",
    Way.COPY: "Give it that place by a relative path, by ~ or as an argument.",
    Way.PLAIN_COPY: "Let it write only in its own folder, by relative paths.",
}


class OutOfReach(UsageError):
    """The Python that ran jax was started in a way that keeps our settings from it."""


def check_that_protection_did_no_harm(
    job: Job, private: PrivateFiles, refusal: str, remains: Remains
) -> None:
    """Raise if the run met the limits of its private files, since it then shows nothing."""
    is_confined = private.way is not Way.PLAIN_COPY or landlock.version()
    if not refusal and remains.status and is_confined:
        lines = filter(_SIGNS_OF_PROTECTION[private.way].search, remains.output.splitlines()[::-1])
        refusal = next((f"ends in: {line.strip()[:200]}" for line in lines), "")
    if refusal:
        raise CausedByProtection(
            f"jaxrepro's protection of your files stopped the run, so it has no verdict: "
            f"{job.target.name} {printable(refusal)}. This is no fault of the program.",
            f"{_WAYS_OUT[private.way]} Or add --in-place, which lets it change your real files.",
        )


def check_that_it_counts(
    job: Job, environment: Environment, remains: Remains, scratch: Path
) -> None:
    if remains.status != 0 and shutil.disk_usage(scratch).free < _NEARLY_FULL:
        raise Trouble(
            f"The disk that holds {scratch.parent} is full, so the run has no verdict.",
            "Free some space or set TMPDIR, and run the command again.",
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
