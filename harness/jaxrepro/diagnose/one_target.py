"""A request about one program, which a search will run in many ways."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from jaxrepro.diagnose.differences.values import DEFAULT_TOLERANCE
from jaxrepro.programs.facts import Config
from jaxrepro.programs.targets import Target
from jaxrepro.run.job import Job
from jaxrepro.run.requests.moved_packages import reporting_moved_packages
from jaxrepro.run.requests.request import Listener, Request, saying_to
from jaxrepro.run.requests.sides import names_a_release, open_side, open_sides
from jaxrepro.run.requests.starting_point import starting_point
from jaxrepro.run.sweep.plan import select_configs
from jaxrepro.search.driver import Driver
from jaxrepro.system.errors import UsageError
from jaxrepro.system.machine import usable_cores

MAX_RUNS_PER_CORE = 2


@dataclass(frozen=True, kw_only=True)
class OneTargetRequest(Request):
    target: Target
    config: str | None = None
    good: str | None = None
    bad: str | None = None
    version: str | None = None  # --jax, where that names one release
    python: str | None = None
    tolerance: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(each is not None for each in (self.version, self.python, self.bad)) > 1:
            raise UsageError("--jax, --python and --bad each say where it goes wrong.", "Give one.")
        if not 0 <= self.tolerance_or_default < 1:
            raise UsageError(
                f"--tolerance {self.tolerance} is out of range.",
                "Give a share of a value's size, from 0 to under 1, like 1e-3.",
            )

    @property
    def tolerance_or_default(self) -> float:
        return DEFAULT_TOLERANCE if self.tolerance is None else self.tolerance

    @property
    def chosen_config(self) -> Config:
        name = self.target.facts.configs[0].name if self.config is None else self.config
        return select_configs([self.target], [name], named_by_user=True).chosen[0][1]

    @contextmanager
    def driver(self, listen: Listener, **settings: Any) -> Iterator[Driver]:
        """Give a driver that also fills the cores which stuck runs leave idle."""
        cores = None if self.jobs or self.scheduler else usable_cores()
        slots = cores and MAX_RUNS_PER_CORE * cores
        with self.executor(self.writable_store(listen), slots) as executor:
            yield Driver(
                executor,
                reporting_moved_packages(listen),
                cores=cores,
                **settings,
            )

    @property
    def bad_side(self) -> str | None:
        """Where it goes wrong, by whichever flag that was given."""
        return next(
            (each for each in (self.bad, self.version, self.python) if each is not None), None
        )

    def bad_job(self, listen: Listener) -> Job:
        """Give the job where it goes wrong, for a request with no good side."""
        job, say = Job(self.target, None, self.chosen_config, self.overrides), saying_to(listen)
        if self.bad is not None:
            job = open_side(job, self.bad, say)
        else:
            where, overrides = starting_point(
                self.target, self.version, self.python, self.overrides, say
            )
            job = replace(job, installation=where, overrides=overrides)
        needs_it = (
            self.target.facts.uses_jax
            or self.python
            or (self.bad and not names_a_release(self.bad))
        )
        return job if needs_it else job.on(None)

    def both_jobs(self, listen: Listener) -> tuple[Job, Job]:
        """Give the job on the good side and on the bad one."""
        if self.good is None:
            raise UsageError(
                "A comparison needs both --good and --bad.", "Name where it worked with --good."
            )
        job = Job(self.target, None, self.chosen_config, self.overrides)
        return open_sides(job, self.good, self.bad_side, saying_to(listen))
