"""Each finding of a comparison of two sides, as plain lines."""

from collections.abc import Iterator

from jaxrepro.differences.costs import Growth
from jaxrepro.runner.record import describe
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.tidy import tidy_frame
from jaxrepro.triage.case import Case
from jaxrepro.triage.diagnosis import users_lines
from jaxrepro.units import format_value
from jaxrepro.upgrade.findings import Findings, Symptom
from jaxrepro.verdict.stacks import Frame

INTERVAL_CONFIDENCE = 0.95
_DOING = {
    "import": "Importing",
    "trace": "Tracing",
    "compile": "Compiling",
    "run": "Running",
    "python": "Plain Python in",
}
_WHOLE_PHASES = {"other": "Running and plain Python", None: "The whole run"}


def _named(function: str | None) -> str:
    return {None: "as a whole", "<module>": "the script's top level"}.get(function, str(function))


def growth_words(growth: Growth) -> str:
    part, (low, high) = growth.part, growth.ratio.interval(INTERVAL_CONFIDENCE)
    good, bad = (format_value(part.metric, level) for level in growth.levels)
    what = _WHOLE_PHASES.get(part.phase) or f"{_DOING[str(part.phase)]} {_named(part.function)}"
    what = "Its peak memory is" if part.unit == "mb" else f"{what} takes"
    ratio = f"{growth.ratio.value:.1f}x as much (interval {low:.1f}x to {high:.1f}x)"
    return f"{what} {ratio}: {bad} against {good}."


def headline(found: Findings) -> str:
    on = "on jax" if found.are_releases else "on"
    both = f"{on} {found.bad}, against {found.good}"
    if found.symptom is None:
        alike = f"It behaves alike {on} {found.good} and {found.bad}."
        return alike if found.are_alike else f"There is no verdict {both}."
    if found.symptom.is_silent:
        what = {Symptom.OUTPUT: "Changed output", Symptom.SLOWDOWN: "A slowdown"}
        return f"{what.get(found.symptom, 'More memory')} {both}."
    failure = next(run for run in found.bad_runs if run["signature"])
    return f"{describe(failure)} {both}."


def _both(found: Findings, shown: tuple[str, str]) -> Iterator[str]:
    width, scrub = max(len(found.good), len(found.bad)) + 1, Scrubber()
    for side, text in zip((found.good, found.bad), shown, strict=True):
        yield f"    {side + ':':<{width}} {scrub.text(text)}"


def symptom_lines(found: Findings) -> Iterator[str]:
    yield headline(found)
    also = "Also, " if found.output and found.symptom is not Symptom.OUTPUT else ""
    if found.growth and not also:
        yield growth_words(found.growth)
    if found.output:
        yield Scrubber().text(
            f"{also}{'t' if also else 'T'}here is a difference at {found.output.where}:"
        )
        yield from _both(found, found.output.shown)
    if found.are_alike or found.symptom is Symptom.OUTPUT:
        yield Scrubber().text(found.what_was_compared)


def users_line(case: Case) -> Frame | None:
    """The one line to look at first."""
    if case.upgrade and case.upgrade.site:
        (file, line), scrub = case.upgrade.site, Scrubber()
        return tidy_frame(Frame(file=scrub.path_behind(file), line=line, function=""), scrub)
    return next(users_lines(case.scene, case.diagnosis), None) if case.scene else None


def cause_lines(case: Case, found: Findings) -> Iterator[str]:
    if found.phase and found.growth:
        yield growth_words(found.growth)
        if (found.phase, found.function) != found.growth.part[:2]:
            yield f"The most is in: {_DOING[found.phase].lower()} {_named(found.function)}."
    if found.is_dispatch:
        yield "No computation was seen to be slower, so the time goes into calling it."
    if found.site and (line := users_line(case)):
        yield f"{line['file']}:{line['line']}"
        if source := line.get("source"):
            yield f"    {source}"
    if found.computation:
        yield "It is the first line whose result differs while its inputs agree:"
        yield from _both(found, found.computation.shown)
        if ruling := found.ruling:
            right = found.good if ruling.right == "good" else found.bad
            both = "both releases" if found.are_releases else "both sides"
            yield f"{right} is right: run {ruling.how}, the line gives its value on {both}."
        else:
            yield "Running it eagerly, unoptimised or in float64 does not show which is right."
    elif found.symptom is Symptom.OUTPUT:
        yield "No computation was seen to differ on equal inputs, so the cause may be outside jax."


def side_lines(case: Case, found: Findings) -> Iterator[str]:
    changes = case.releases.changes if case.releases else []
    blames = [
        found.replayed,
        *(change.blame for change in changes if change.blame is not found.replayed),
    ]
    for blame in filter(None, blames):
        names = {"jaxlib": "It is in jaxlib, which holds XLA", None: "Undecided"}
        yield f"{names.get(blame.package, f'It is in {blame.package}')}: {blame.why}."


def intended_lines(case: Case) -> Iterator[str]:
    if trial := case.intended:
        yield f"The change is intended: the default of {trial.workaround.name} was switched."
