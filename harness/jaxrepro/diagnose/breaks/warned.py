"""List the changes that the packages of the good side warn of, and that no run has shown."""

from jaxrepro.diagnose.breaks.found import Breaks, Warned
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.packages.mixtures import Installed
from jaxrepro.run.record import Record
from jaxrepro.run.verdict.stacks import Frame


def _place(line: Frame | None) -> tuple[str, int] | None:
    return (line["file"], line["line"]) if line else None


def _key(warning: Warned) -> object:
    return warning.message.partition(". ")[0], _place(warning.line)


def _got_past(run: Record, line: Frame | None) -> bool:
    """Whether the line is at the top level of a file in which the run went further."""
    frames = (frame for stack in run["stacks"] for frame in stack["frames"])
    return line is not None and any(
        frame["function"] == line["function"] == "<module>"
        and frame["file"] == line["file"]
        and frame["line"] > line["line"]
        for frame in frames
    )


def _is_shown(warning: Warned, breaks: Breaks) -> bool:
    return any(
        warning.message == each.advice
        or (warning.package, _place(warning.line))
        == (each.change.package, _place(each.symptom.line))
        for each in breaks.shown
    )


def warned_of(sides: Sides, breaks: Breaks) -> list[Warned]:
    """A package that is the same on both sides, or still warns, has not done what it warns of."""
    good, bad = (sides.driver.records_of(side)[0] for side in (sides.good, sides.bad))
    inventory = Installed.of(sides.good).inventory

    def warnings_in(run: Record) -> list[Warned]:
        return [
            Warned(
                min(inventory.providers_of([each["module"]]), default=each["module"]),
                each["message"],
                each["line"],
            )
            for each in run.get("deprecations", ())
        ]

    still_warned = set(map(_key, warnings_in(bad)))
    found = {
        _key(each): each
        for run in (good, *([breaks.working.run] if breaks.working else []))
        for each in warnings_in(run)
        if run["packages"].get(each.package) != bad["packages"].get(each.package)
        and not (_key(each) in still_warned or _got_past(bad, each.line) or _is_shown(each, breaks))
    }
    return list(found.values())
