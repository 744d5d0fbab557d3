"""Runs that only explain a failure: the module in the compiler, the environment, full logs."""

import re
from dataclasses import replace
from pathlib import Path

from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import command_target
from jaxrepro.runner.job import Job
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.validity import OutOfReach
from jaxrepro.search.driver import Driver
from jaxrepro.units import MIB

MAX_LOG = 20 * MIB
_PRINT_INFO = "python -c 'import jax; jax.print_environment_info()' 2>/dev/null"


def _output_of(driver: Driver, job: Job, **variables: str) -> str:
    output = bytearray()

    def keep(data: bytes) -> None:
        output.extend(data)
        del output[:-MAX_LOG]

    driver.explain(job, Probe(variables=variables, on_output=keep))
    return output.decode(errors="replace")


def module_in_compiler(driver: Driver, job: Job) -> str | None:
    started = re.findall(r"\bCompiling (\S+) ", _output_of(driver, job, JAX_LOG_COMPILES="1"))
    return started[-1] if started else None


def environment_info(driver: Driver, job: Job) -> str:
    """What jax says of the very environment that the runs had."""
    target = replace(command_target(_PRINT_INFO), facts=job.target.facts)
    stated = Config(env=job.stated.env, packages=job.stated.packages)
    asking = replace(job, target=target, stated=stated)
    return _output_of(
        driver, asking.with_overrides(args=(), options={}, timeout_s=None, collectors=())
    )


def log_and_dump(driver: Driver, job: Job, folder: Path) -> str:
    """One more run, which writes its HLO to the folder. Returns its output."""
    job = job.with_overrides(waits_while_advancing=False)  # no budget would end it
    try:
        flags = f"--xla_dump_to={folder}", "--xla_dump_hlo_as_text"
        return _output_of(driver, job.with_overrides(xla_flags=flags))
    except OutOfReach:
        return _output_of(driver, job)
