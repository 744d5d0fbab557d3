"""Narrow a slowdown, or a growth of memory, to one phase of one function."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from jaxrepro.diagnose.comparing.in_turns import pairs_wanted, passes_in
from jaxrepro.diagnose.comparing.place import Place
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.costs import LEAST_RATIO, PHASES, Growth, Part
from jaxrepro.run.job import Job
from jaxrepro.search.oracles.base import Result

LEAST_SHARE = 0.3  # of the growth, for one function to explain it
MAX_TIMED_CALLS = 20_000  # of one function, after which the collector `call_times` stops


class Narrowed(NamedTuple):
    place: Place
    growth: Growth | None  # of that place alone, if it could be measured
    job: Job  # the bad side's job that measures it


def _main_part(growth: Growth, of: Growth, *phases: str) -> Growth | None:
    """Find the function in these phases that explains the growth `of`."""
    for part in growth.parts(*phases)[:1]:
        is_a_sample = part.part.count_in(part.bad_runs[0]) >= MAX_TIMED_CALLS
        is_much = is_a_sample or part.added >= LEAST_SHARE * of.added
        if is_much and part.levels[1] >= LEAST_RATIO * part.levels[0]:
            return part
    return None


def _measured(
    sides: Sides, collector: str, choose: Callable[[Growth], Growth | None], like: Growth
) -> tuple[Growth | None, Growth | None]:
    """Make observed runs in turns. Give them all, and the part that `choose` takes, if sure."""

    def totals(results: list[list[Result]]) -> list[int]:
        if not (runs := passes_in(results)) or not all(runs):
            return [1, 1]
        chosen = choose(Growth(like.part, *runs))
        return [pairs_wanted(chosen) if chosen else 1] * 2

    if not (runs := passes_in(sides.runs(sides.timed(collector), totals))):
        return None, None
    chosen = choose(whole := Growth(like.part, *runs))
    return whole, chosen if chosen and len(chosen.samples[0]) > 1 and chosen.is_sure else None


def _narrowed_to(part: Growth, job: Job) -> Narrowed:
    return Narrowed(
        Place(part.site(), phase=part.part.phase, function=part.part.function), part, job
    )


def _narrow_the_rest(sides: Sides, rest: Growth) -> Narrowed:
    """Divide what is not import, trace or compile into computing, dispatch and plain Python."""
    calls, part = _measured(sides, "call_times", lambda g: _main_part(g, rest, "run"), rest)
    if part:
        return _narrowed_to(part, sides.timed("call_times")[1])
    phases, job = ("run", "python", "trace"), sides.timed("line_times")[1]
    lines, part = _measured(sides, "line_times", lambda g: _main_part(g, rest, *phases), rest)
    if not part:  # it is spread over many functions
        parts = lines.parts(*phases) if lines else []
        return Narrowed(_narrowed_to(parts[0], job).place if parts else Place(), None, job)
    place = _narrowed_to(part, job).place
    if calls and place.phase == "run":
        # The time is in the line that calls, so name what it calls.
        called = (
            cost["function"]
            for cost in calls.bad_runs[0].get("costs", ())
            if cost["phase"] == "run" and (cost["file"], cost["line"]) == place.site
        )
        function, is_time = next(called, place.function), part.part.unit == "seconds"
        place = replace(place, function=function, is_dispatch=is_time)
    return Narrowed(place, part, job)


def narrow(sides: Sides, growth: Growth) -> Narrowed:
    """Find the phase, the function and the line that grew most."""
    job = sides.timed()[1]
    if growth.part.is_reported:
        return Narrowed(Place(phase=growth.part.phase), None, job)
    if growth.part.unit == "mb" and growth.bad_runs[0].get("costs"):
        phases = (growth.of(Part(phase, unit="mb")) for phase in PHASES)
        growth = max(phases, key=lambda phase: phase.added)
    if growth.part.phase == "other":
        return _narrow_the_rest(sides, growth)
    if growth.part.phase and (
        parts := [growth] if growth.part.function else growth.parts(growth.part.phase)
    ):
        return _narrowed_to(parts[0], job)
    return Narrowed(Place(), None, job)


def recompiles(growth: Growth) -> str | None:
    """Say so if the bad side compiles the function far more often."""
    if growth.part.phase not in ("trace", "compile"):
        return None
    compiles = growth.part._replace(phase="compile")
    before, after = (compiles.count_in(runs[0]) for runs in (growth.good_runs, growth.bad_runs))
    if after <= max(2 * before, 3):
        return None
    return f"It recompiles: {after} compiles for {growth.part.function}, against {before}."
