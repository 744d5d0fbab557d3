"""A request about one program, which a search will run in many ways."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from jaxrepro.corpus.facts import Config
from jaxrepro.corpus.targets import Target
from jaxrepro.differences.values import DEFAULT_TOLERANCE
from jaxrepro.errors import UsageError
from jaxrepro.machine import usable_cores
from jaxrepro.runner.job import Job
from jaxrepro.search.driver import Driver
from jaxrepro.sweep.plan import select_configs
from jaxrepro.workflows.ends import Ends, open_ends
from jaxrepro.workflows.moved import reporting_moved_packages
from jaxrepro.workflows.request import Listener, Request, saying_to
from jaxrepro.workflows.starting_point import starting_point

MAX_RUNS_PER_CORE = 2


@dataclass(frozen=True, kw_only=True)
class OneTargetRequest(Request):
    target: Target
    config: str | None = None
    good: str | None = None
    bad: str | None = None
    tolerance: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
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
        """One that learns the timeout, and fills the cores that stuck runs leave idle."""
        cores = None if self.jobs or self.scheduler else usable_cores()
        slots = cores and MAX_RUNS_PER_CORE * cores
        with self.executor(self.writable_store(listen), slots) as executor:
            yield Driver(
                executor,
                reporting_moved_packages(listen),
                learns_timeout=True,
                cores=cores,
                **settings,
            )

    def job_in(self, version: str | None, python: str | None, listen: Listener) -> Job:
        installation, overrides = starting_point(
            self.target, version, python, self.overrides, saying_to(listen)
        )
        uses_it = self.target.facts.uses_jax or python
        return Job(self.target, installation if uses_it else None, self.chosen_config, overrides)

    def open_ends(self, listen: Listener) -> Ends:
        if self.good is None:
            raise UsageError(
                "A comparison needs both --good and --bad.", "Name where it worked with --good."
            )
        return open_ends(self.target, self.good, self.bad, self.overrides, saying_to(listen))
