"""Run one of our own programs in the environment of a job."""

from dataclasses import replace
from pathlib import Path

from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import load_script
from jaxrepro.runner.job import Job
from jaxrepro.runner.probe import Probe
from jaxrepro.runner.record import Record
from jaxrepro.search.driver import Driver


def run_program(driver: Driver, beside: Job, name: str, file: Path, xla_flags: str = "") -> Record:
    script = load_script(Path(__file__).with_name("programs") / f"{name}.py", "script")
    job = replace(
        beside,
        target=replace(script, facts=beside.target.facts),
        stated=Config(packages=beside.stated.packages),
    )
    job = job.with_overrides(
        args=(str(file),), env={"XLA_FLAGS": xla_flags}, options={}, collectors=()
    )
    return driver.explain(job, Probe())
