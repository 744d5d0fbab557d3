"""Run a program, and say what goes wrong with it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from jaxrepro.diagnose.comparing.in_turns import FIRST_PAIRS, in_turns
from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.symptoms import changed_output, cost, failure
from jaxrepro.diagnose.symptoms.finding import Alike, CouldNotTell, Finding
from jaxrepro.search.oracles.base import passed

# It gives a symptom or CouldNotTell, which end the looking, or else all that has been seen so far.
Finder = Callable[[Sides, Observations], Finding | Observations]

# The gravest and the cheapest come first.
FINDERS: tuple[Finder, ...] = (
    failure.find,
    changed_output.find_in_prints,
    cost.find,
    changed_output.find_in_computations,
)
# A bad side that is merely slow must not be taken for a hang.
LEAST_TIMEOUT_S, TIMES_THE_GOOD_RUN = 60, 20


def _suited(sides: Sides) -> tuple[Sides, list[str]]:
    """Run the good side, and choose the packages and the timeout by it. Also gives notes."""
    notes = []
    if sides.good.carried.held and not passed(sides.driver.repeat(sides.timed()[:1])[0][0]):
        notes.append(
            f"It does not pass on {sides.labels[0]} with your versions of the other packages, so "
            "each release ran with those of its day."
        )
        sides = replace(sides, good=sides.good.of_its_day, bad=sides.bad.of_its_day)
    good = sides.runs(sides.timed()[:1])[0][0]
    if sides.bad.limits.waits_while_advancing:
        timeout_s = max(LEAST_TIMEOUT_S, round(TIMES_THE_GOOD_RUN * good["wall_s"]))
        sides = replace(sides, bad=sides.bad.with_overrides(timeout_s=timeout_s))
    return sides, notes


def find_symptom(
    sides: Sides, repeat: int | None = None, finders: Sequence[Finder] = FINDERS
) -> Finding:
    """Compare two sides. The answer is a `Symptom`, `Alike` or `CouldNotTell`."""
    sides, notes = _suited(sides)
    seen = in_turns(sides, Observations(notes=notes), lambda *_: max(repeat or 0, FIRST_PAIRS))
    for find in finders:
        found = find(sides, seen)
        if isinstance(found, Finding):
            return found
        seen = found
    return (CouldNotTell if seen.doubts else Alike)(seen=seen, sides=sides)
