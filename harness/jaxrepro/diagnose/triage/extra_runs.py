"""Runs that only explain a failure: the environment, and full logs."""

from dataclasses import replace
from pathlib import Path

from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import command_target
from jaxrepro.run.job import Job
from jaxrepro.run.probe import Probe
from jaxrepro.run.validity import OutOfReach
from jaxrepro.search.driver import Driver
from jaxrepro.system.units import MIB

MAX_LOG = 20 * MIB
_PRINT_INFO = "python -c 'import jax; jax.print_environment_info()' 2>/dev/null"


def _output_of(driver: Driver, job: Job, outlets: tuple[Path, ...] = ()) -> str:
    output = bytearray()

    def keep(data: bytes) -> None:
        output.extend(data)
        del output[:-MAX_LOG]

    driver.explain(job, Probe(outlets=outlets, on_output=keep))
    return output.decode(errors="replace")


def environment_info(driver: Driver, job: Job) -> str:
    """Ask jax to describe the very environment that the runs had."""
    target = replace(command_target(_PRINT_INFO), facts=job.target.facts)
    stated = Config(env=job.stated.env, packages=job.stated.packages)
    asking = replace(job, target=target, stated=stated)
    return _output_of(
        driver, asking.with_overrides(args=(), options={}, timeout_s=None, collectors=())
    )


def log_and_dump(driver: Driver, job: Job, folder: Path) -> str:
    """Make one more run, which writes its HLO to the folder, and give its output."""
    job = job.with_overrides(waits_while_advancing=False)  # no budget would end it
    try:
        flags = f"--xla_dump_to={folder}", "--xla_dump_hlo_as_text"
        return _output_of(driver, job.with_overrides(xla_flags=flags), (folder,))
    except OutOfReach:
        return _output_of(driver, job)
