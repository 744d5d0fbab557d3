"""Run one of our own programs in the environment of a job."""

import re
from dataclasses import replace
from pathlib import Path

from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import load_script
from jaxrepro.run.job import Job
from jaxrepro.run.probe import Probe
from jaxrepro.run.record import CPU, Record
from jaxrepro.search.driver import Driver

_OF_DEVICES = re.compile(r"^JAX_PLATFORM|_VISIBLE_DEVICES$|^XLA_PYTHON_CLIENT_|^LD_LIBRARY_PATH$")


def program_job(driver: Driver, beside: Job, name: str, file: Path, xla_flags: str = "") -> Job:
    """Give the job that runs programs/NAME.py, with `file` as its argument."""
    script = load_script(Path(__file__).with_name("programs") / f"{name}.py", "script")
    job = replace(
        beside,
        target=replace(script, facts=beside.target.facts),
        stated=Config(packages=beside.stated.packages),
    )
    env = {name: value for name, value in beside.config.env.items() if _OF_DEVICES.search(name)}
    if driver.backend_of(beside) == CPU:  # the program may have chosen that itself
        env["JAX_PLATFORMS"] = CPU
    return job.with_overrides(
        args=(str(file),), env=env | {"XLA_FLAGS": xla_flags}, options={}, collectors=()
    )


def run_program(
    driver: Driver, beside: Job, name: str, file: Path, xla_flags: str = "", *more_folders: Path
) -> Record:
    """Run it once. It may write beside its file, and in these folders."""
    job = program_job(driver, beside, name, file, xla_flags)
    return driver.explain(job, Probe(outlets=(file.parent, *more_folders)))
