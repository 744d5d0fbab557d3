"""Two sides to compare, and the kinds of run that are made of each.

A side is a job: the program in one installation. It is good where the program works.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from jaxrepro.diagnose.differences.difference import Runs
from jaxrepro.diagnose.differences.values import DEFAULT_TOLERANCE
from jaxrepro.run.job import SAVED_OUTPUTS, Installation, Job
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import NO_JAX, Record, timed_out
from jaxrepro.run.requests.sides import is_release
from jaxrepro.search.driver import Driver
from jaxrepro.search.oracles.base import Result, records_or_raise
from jaxrepro.search.strategies.quota import Totals

# None of these waits for a computation or changes how it is dispatched.
UNOBSERVED = (SAVED_OUTPUTS, "stopwatch", "library_logs", "own_settings", "deprecations")
_OBSERVERS = ("computations", "printing_lines")
FEW_NUDGED, MANY_NUDGED = 2, 6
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
        cls, driver: Driver, good: Job, bad: Job, tolerance: float = DEFAULT_TOLERANCE
    ) -> "Sides":
        """Make both jobs keep what they print and save, and the time of each phase."""
        return cls(driver, good.observed_by(*UNOBSERVED), bad.observed_by(*UNOBSERVED), tolerance)

    @property
    def are_releases(self) -> bool:
        """Whether neither side is an environment or a list of packages."""
        return is_release(self.good.installation) and is_release(self.bad.installation)

    @property
    def labels(self) -> tuple[str, str]:
        """Name the good side and the bad side, as the user did."""

        def label(side: Job) -> str:
            name = Scrubber().text(side.installation.label) if side.installation else NO_JAX
            return (
                f"jax {name}" if is_release(side.installation) and not self.are_releases else name
            )

        return label(self.good), label(self.bad)

    @property
    def contrast(self) -> str:
        good, bad = self.labels
        return f"on jax {bad}, against {good}" if self.are_releases else f"on {bad}, against {good}"

    def labelled(self, values: tuple[str, str]) -> Iterator[str]:
        """Give a line with each side's name and its value."""
        width, scrub = max(map(len, self.labels)) + 1, Scrubber()
        for label, text in zip(self.labels, values, strict=True):
            yield f"    {label + ':':<{width}} {scrub.text(text)}"

    def on(self, good: Installation, bad: Installation) -> "Sides":
        return replace(self, good=self.good.on(good), bad=self.bad.on(bad))

    def with_time_to_observe(self, runs: Iterable[Record]) -> "Sides":
        """Give both sides a timeout that leaves room to observe runs like these."""
        longest_s = max((run["wall_s"] for run in runs if not timed_out(run)), default=0)
        timeout_s = round(OBSERVING_TAKES * longest_s + OBSERVING_ADDS_S)
        good, bad = (
            job.with_overrides(timeout_s=timeout_s, waits_while_advancing=False)
            for job in (self.good, self.bad)
        )
        return replace(self, good=good, bad=bad)

    def runs(self, jobs: Sequence[Job], totals: Totals[Result] | int = 1) -> list[list[Record]]:
        return list(map(records_or_raise, self.driver.repeat(jobs, totals)))

    def timed(self, *collectors: str) -> list[Job]:
        return [replace(job.observed_by(*collectors), alone=True) for job in (self.good, self.bad)]

    def observing(self) -> "Sides":
        """Make their runs also save what they compute."""
        good, bad = (job.observed_by(*_OBSERVERS) for job in (self.good, self.bad))
        return replace(self, good=good, bad=bad)

    def observed(self) -> list[list[Record]]:
        """Give one run of each side that saved what it computed."""
        sides = self.observing()
        return [runs[:1] for runs in self.runs([sides.good, sides.bad])]

    def in_float64(self) -> "Sides":
        good, bad = (
            job.with_overrides(options=job.overrides.options | {"jax_enable_x64": True})
            for job in (self.good, self.bad)
        )
        return replace(self, good=good, bad=bad)

    def more_runs(self, first: Runs[Record], more: Sequence[int]) -> list[list[Record]]:
        """Give each side's first runs, and so many others."""
        jobs, firsts = (self.good, self.bad), (first.good, first.bad)
        earlier = self.runs(jobs, 0)
        totals = [
            count + sum(run in own for run in known)
            for count, own, known in zip(more, firsts, earlier, strict=True)
        ]
        return [
            [*own, *[run for run in runs if run not in own][:count]]
            for own, runs, count in zip(
                firsts, self.runs(jobs, lambda _: totals), more, strict=True
            )
        ]

    def with_disturbed(self, runs: Runs[Record], nudges: int) -> Runs[Record]:
        """Add a good run on another clock, and so many that round otherwise.

        A user who asks for a stricter tolerance wants to hear of rounding, and gets none of those.
        """
        good = self.good.observed_by(*_OBSERVERS)
        bits = range(nudges if self.tolerance >= DEFAULT_TOLERANCE else 0)
        nudged = [good.observed_by("nudged_rounding", JAXREPRO_NUDGE=str(bit)) for bit in bits]
        clocked, *others = self.runs([good.observed_by("skewed_clock"), *nudged])
        return replace(runs, clocked=clocked[:1], nudged=[each[0] for each in others])
