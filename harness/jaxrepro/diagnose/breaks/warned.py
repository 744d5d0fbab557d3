"""List the changes that the packages of the good side warn of, and that no run has shown."""

from jaxrepro.diagnose.breaks.found import Breaks, Warned
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.packages.mixtures import Installed


def warned_of(sides: Sides, breaks: Breaks) -> list[Warned]:
    """A package that is the same on both sides has not yet done what it warns of."""
    good, bad = (sides.driver.records_of(side)[0] for side in (sides.good, sides.bad))
    inventory = Installed.of(sides.good).inventory
    found: dict[object, Warned] = {}
    for run in (good, *([breaks.working.run] if breaks.working else [])):
        for warning in run.get("deprecations", ()):
            package = min(inventory.providers_of([warning["module"]]), default=warning["module"])
            line = warning["line"]
            has_changed = run["packages"].get(package) != bad["packages"].get(package)
            is_shown = any(warning["message"] == each.advice for each in breaks.shown)
            if has_changed and not is_shown:
                key = warning["message"].partition(". ")[0], line and (line["file"], line["line"])
                found[key] = Warned(package, warning["message"], line)
    return list(found.values())
