"""The two sides of an upgrade, and the kinds of run that are made of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jaxrepro.differences.values import DEFAULT_TOLERANCE
from jaxrepro.runner.job import Installation, Job
from jaxrepro.runner.record import Record
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, records_or_raise
from jaxrepro.search.strategies.quota import Totals

# None of these waits for a computation or changes how it is dispatched.
UNOBSERVED = ("private_files", "stopwatch", "library_logs", "own_settings")
# Saving every result, or running a line eagerly, takes longer than the program does.
OBSERVING_TAKES, OBSERVING_ADDS_S = 3, 15


@dataclass(frozen=True)
class Sides:
    driver: Driver
    good: Job
    bad: Job
    tolerance: float = DEFAULT_TOLERANCE

    @classmethod
    def of(
        cls, driver: Driver, job: Job, good: Installation, bad: Installation, tolerance: float
    ) -> "Sides":
        job = job.observed_by(*UNOBSERVED)
        return cls(
            driver, replace(job, installation=good), replace(job, installation=bad), tolerance
        )

    def on(self, good: Installation, bad: Installation) -> "Sides":
        return replace(
            self,
            good=replace(self.good, installation=good),
            bad=replace(self.bad, installation=bad),
        )

    def with_timeouts(self, timeout_s: float) -> "Sides":
        good, bad = (
            job.with_overrides(timeout_s=timeout_s, waits_while_advancing=False)
            for job in (self.good, self.bad)
        )
        return replace(self, good=good, bad=bad)

    def runs(self, jobs: Sequence[Job], totals: Totals[Result] | int = 1) -> list[list[Record]]:
        return list(map(records_or_raise, self.driver.repeat(jobs, totals)))

    def timed(self, *collectors: str) -> list[Job]:
        return [replace(job.observed_by(*collectors), alone=True) for job in (self.good, self.bad)]

    def observed(self, bad_runs: int = 1) -> list[list[Record]]:
        """Runs of each side that save what they compute."""
        jobs = [job.observed_by("computations", "printing_lines") for job in (self.good, self.bad)]
        return self.runs(jobs, lambda _: [1, bad_runs])

    def disturbed(self) -> list[Record]:
        """Good runs with another clock and, unless the user is stricter, other rounding."""
        nudged = ["nudged_rounding"] * (self.tolerance >= DEFAULT_TOLERANCE)
        collectors = "computations", "skewed_clock", *nudged
        jobs = [self.good.observed_by(*collectors, JAXREPRO_NUDGE=sign) for sign in ("1", "-1")]
        return [runs[0] for runs in self.runs(jobs)]
