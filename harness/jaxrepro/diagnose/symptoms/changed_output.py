"""The program exits 0 on both sides, but prints, saves or computes something else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.place import Place
from jaxrepro.diagnose.comparing.results import (
    ask_about_rounding,
    compare_computations,
    compare_prints,
    printer_of,
    ruled_place,
)
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.computations import LineDifference
from jaxrepro.diagnose.differences.costs import largest_growth
from jaxrepro.diagnose.differences.difference import Difference
from jaxrepro.diagnose.locate.answer import Answer
from jaxrepro.diagnose.locate.options import BuildSearch, SearchOptions
from jaxrepro.diagnose.oracles.output import ThisOutput
from jaxrepro.diagnose.stand_ins.jobs import is_much_shorter
from jaxrepro.diagnose.symptoms.finding import Finding
from jaxrepro.diagnose.symptoms.symptom import Reference, StandIn, Symptom
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import describe
from jaxrepro.search.oracles.base import passed
from jaxrepro.search.strategies.base import Reading
from jaxrepro.system.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class ChangedOutput(Symptom):
    sides: Sides
    difference: Difference  # what the program itself shows if anything, and else one line's result
    is_in_float64: bool = False  # only there does it stand out from rounding
    kind = "output"
    category = "wrong result"

    @classmethod
    def of(
        cls, sides: Sides, seen: Observations, place: Place, *, in_float64: bool = False
    ) -> Self:
        job, difference = (sides.in_float64() if in_float64 else sides).bad, seen.output
        if difference is None:
            assert place.computation
            difference = place.computation
            job = job.observed_by("computations", JAXREPRO_FOCUS=repr(tuple(difference.visit)))
        return cls(
            driver=sides.driver,
            job=job,
            sides=sides,
            seen=seen,
            place=place,
            rate=difference.rate,
            difference=difference,
            is_in_float64=in_float64,
        )

    def oracle(self) -> ThisOutput:
        return ThisOutput(self.difference, self.sides.tolerance)

    @property
    def is_certain(self) -> bool:
        return self.rate is None

    @property
    def what(self) -> str:
        good, bad = self.difference.shown
        return Scrubber().text(f"Changed output at {self.difference.where}: {good} became {bad}")

    @property
    def changes_results(self) -> bool:
        return True

    def placed(self, sides: Sides) -> Self:
        seen, place = ruled_place(sides, self.seen, self.place)
        return replace(self, seen=seen, place=place)

    def with_its_line(self) -> Self:
        if self.place.site:
            return self
        seen, place = compare_computations(self.sides, self.seen, differ=True)
        return replace(self, seen=seen, place=place)

    def find_a_stand_in(self) -> StandIn | None:
        """End the program once the first line whose result differs has run."""
        if (first := self.place.computation) is None or first.rate or self.is_in_float64:
            return None
        focus = {"JAXREPRO_FOCUS": repr(tuple(first.visit)), "JAXREPRO_END_AT_FOCUS": "1"}
        job = replace(
            self.sides.bad.observed_by("computations", **focus), is_a_stand_in=True, is_untimed=True
        )
        found = replace(self, job=job, difference=first, rate=None)
        ((bad, *_),) = self.driver.repeat([job])
        if not is_much_shorter(bad, self.seen.bad_runs[0]):
            return None
        ((good, *_),) = self.driver.repeat([job.on(self.sides.good.installation)])
        if [found.oracle().read(0, run) for run in (good, bad)] != [Reading.GOOD, Reading.BAD]:
            return None
        return StandIn(found, f"the program, ended after line {first.visit.stack[-1][1]}")

    def search_over(self, builds: Sequence[Build], options: SearchOptions) -> BuildSearch:
        self.driver.take_as_run(self.sides.good, self.seen.good_runs)
        self.driver.take_as_run(self.sides.bad, self.seen.bad_runs)
        return super().search_over(builds, options)

    def named_in(self, answer: Answer) -> Answer:
        return replace(answer, output=self.difference.where)

    @property
    def may_be_intended(self) -> bool:
        return not (self.place.ruling and self.place.ruling.right == "good")

    def reference(self) -> Reference:
        return Reference(self.sides, self.sides.bad)

    def summary(self) -> str:
        return f"Changed output {self.sides.contrast}."

    def details(self) -> Iterator[str]:
        if output := self.seen.output:
            yield Scrubber().text(f"There is a difference at {output.where}:")
            yield from self.sides.labelled(output.shown)
        if self.is_in_float64:
            yield "Rounding moves it as much, but it stays when both sides run in float64."

    def where_lines(self) -> Iterator[str]:
        yield from super().where_lines()
        if self.is_placed and not (self.place.computation or self.place.ruling):
            yield "No computation differs on equal inputs, so the cause may be outside jax."


def find_in_prints(sides: Sides, seen: Observations) -> Finding | Observations:
    """Look at what it prints and saves.

    A slowdown can change the text, as with a warning. So beside one, only a changed result counts.
    """
    sides = sides.with_time_to_observe([*seen.good_runs, *seen.bad_runs])
    seen, place = compare_prints(sides, seen), Place()
    if seen.output and largest_growth(seen.good_runs, seen.bad_runs):
        seen, place = compare_computations(sides, seen, differ=True)
        if not place.computation:
            return seen
    return ChangedOutput.of(sides, seen, place) if seen.output else seen


def find_in_computations(sides: Sides, seen: Observations) -> Finding | Observations:
    """Look at the result of each line, and then again at what was put down to rounding."""
    sides = sides.with_time_to_observe([*seen.good_runs, *seen.bad_runs])
    seen, place = compare_computations(sides, seen, differ=bool(seen.output))
    if seen.output or place.computation:
        return ChangedOutput.of(sides, seen, place)
    seen, opinion = ask_about_rounding(sides, seen)
    if opinion is None:
        return seen
    if isinstance(difference := opinion.difference, LineDifference):
        place = Place.of(difference)
    else:
        seen = replace(seen, output=difference)
        place = Place(printer_of(difference, [runs[0] for runs in sides.observed()]))
    place = replace(place, ruling=opinion.ruling)
    return ChangedOutput.of(sides, seen, place, in_float64=opinion.is_in_float64)


def find_changed_output(sides: Sides, seen: Observations) -> Finding | Observations:
    """Look for nothing else, and refuse sides that do not both exit 0."""
    if failed := next((run for run in (*seen.good_runs, *seen.bad_runs) if not passed(run)), None):
        raise UsageError(
            f"It ends in {describe(failed)} on {failed['jax']}, so its outputs cannot be compared.",
            "Leave out --outputs to follow that, or give --good and --bad on which it exits 0.",
        )
    found = find_in_prints(sides, seen)
    return found if isinstance(found, Finding) else find_in_computations(sides, found)
