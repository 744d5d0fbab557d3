"""Narrow a slowdown, or a growth of memory, to one phase of one function."""

from collections.abc import Callable

from jaxrepro.differences.costs import LEAST_RATIO, PHASES, Growth, Part
from jaxrepro.search.oracles.base import Result
from jaxrepro.upgrade.findings import Findings
from jaxrepro.upgrade.sides import Sides
from jaxrepro.upgrade.symptom import pairs_wanted, passes_in

LEAST_SHARE = 0.3  # of the growth, for one function to explain it


def _main_part(growth: Growth, of: Growth, *phases: str) -> Growth | None:
    """The function in these phases that explains the growth `of`, if one does."""
    for part in growth.parts(*phases)[:1]:
        if part.added >= LEAST_SHARE * of.added and part.levels[1] >= LEAST_RATIO * part.levels[0]:
            return part
    return None


def _measured(
    sides: Sides, collector: str, choose: Callable[[Growth], Growth | None], like: Growth
) -> tuple[Growth | None, Growth | None]:
    """Observed runs in turns. Returns them all, and the part that `choose` takes, if sure."""

    def totals(results: list[list[Result]]) -> list[int]:
        if not (runs := passes_in(results)) or not all(runs):
            return [1, 1]
        chosen = choose(Growth(like.part, *runs))
        is_one_pair = min(map(len, runs)) == 1
        return [1 if not chosen else 2 if is_one_pair else pairs_wanted(chosen)] * 2

    if not (runs := passes_in(sides.runs(sides.timed(collector), totals))):
        return None, None
    chosen = choose(whole := Growth(like.part, *runs))
    return whole, chosen if chosen and len(chosen.samples[0]) > 1 and chosen.is_sure else None


def _narrow_the_rest(sides: Sides, found: Findings, rest: Growth) -> Growth | None:
    """What is neither import, trace nor compile: a computation, its dispatch, or plain Python."""
    calls, part = _measured(sides, "call_times", lambda g: _main_part(g, rest, "run"), rest)
    if part:
        found.growth_job = sides.timed("call_times")[1]
        return part
    phases = "run", "python", "trace"
    lines, part = _measured(sides, "line_times", lambda g: _main_part(g, rest, *phases), rest)
    if part:
        found.growth_job = sides.timed("line_times")[1]
    elif lines and (parts := lines.parts(*phases)):  # it is spread over many functions
        found.phase, found.function = parts[0].part[:2]
        found.site = parts[0].site()
    if part and calls and part.part.phase == "run":
        # The time is in the line that calls, so name what it calls.
        site = part.site()
        called = [
            c
            for c in calls.bad_runs[0].get("costs", ())
            if c["phase"] == "run" and (c["file"], c["line"]) == site
        ]
        found.function = next((cost["function"] for cost in called), None)
        found.is_dispatch = part.part.unit == "seconds"
    return part


def narrow(sides: Sides, found: Findings) -> None:
    assert found.growth
    growth, found.growth_job = found.growth, sides.timed()[1]
    if growth.part.is_reported:
        found.phase = growth.part.phase
        return
    is_memory = growth.part.unit == "mb"
    if is_memory and growth.bad_runs[0].get("costs"):
        phases = (growth.of(Part(p, unit="mb")) for p in PHASES)
        growth = max(phases, key=lambda phase: phase.added)
    if growth.part.phase == "other":
        part = _narrow_the_rest(sides, found, growth)
    elif growth.part.phase:
        parts = growth.parts(growth.part.phase)
        part = growth if growth.part.function else parts[0] if parts else None
    else:
        return
    if part:
        found.phase, found.site = part.part.phase, part.site()
        found.function = found.function or part.part.function
    # The peak is what matters of memory, and it needs no collector.
    if part and not is_memory and part.is_sure and part.added >= LEAST_SHARE * growth.added:
        found.growth = part
    else:
        found.growth_job = sides.timed()[1]
    if part and part.part.phase in ("trace", "compile"):
        compiles = part.part._replace(phase="compile")
        before, after = (compiles.count_in(runs[0]) for runs in (part.good_runs, part.bad_runs))
        if after > 2 * before and after > 3:
            found.notes.append(
                f"It recompiles: {after} compiles for {found.function}, against {before}."
            )
