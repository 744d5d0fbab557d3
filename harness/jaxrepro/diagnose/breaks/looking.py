"""Look for a break in one stretch between the two sides, and say where it came."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jaxrepro.diagnose.breaks.found import Break, breaks_in
from jaxrepro.diagnose.breaks.mends import Mend
from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.difference import Cause
from jaxrepro.diagnose.locate.locate import between_the_sides, locate, locate_among
from jaxrepro.diagnose.locate.options import SearchOptions
from jaxrepro.diagnose.symptoms import changed_output, failure
from jaxrepro.diagnose.symptoms.finding import Alike, CouldNotTell, Finding
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.envs.releases.table import Build


def compare_results(sides: Sides) -> Finding:
    """Compare how two sides end and what they give, from one run of each where those agree."""
    good, bad = sides.runs([sides.good, sides.bad])
    found = failure.find(sides, Observations(good[:1], bad[:1]))
    if isinstance(found, Observations):
        found = changed_output.find_in_prints(sides, found)
    if isinstance(found, Finding):
        return found
    if found.output or found.doubts or any(d.cause is Cause.ROUNDING for d in found.set_aside):
        found = changed_output.find_in_computations(sides, found)
    if isinstance(found, Finding):
        return found
    return (CouldNotTell if found.doubts else Alike)(seen=found, sides=sides)


@dataclass(frozen=True)
class Locator:
    releases: Sequence[Build]  # that may be searched
    options: SearchOptions

    def breaks_of(self, symptom: Symptom, behind: Sequence[Mend] = ()) -> list[Break]:
        """Find the line, the package and the version. It does not tell jax from XLA."""
        symptom = symptom.with_its_line().with_a_stand_in()
        options = replace(self.options, clone=None, tells_jax_from_xla=False)
        if symptom.sides and symptom.sides.are_releases:
            answer = locate_among(symptom, between_the_sides(symptom.sides, self.releases), options)
        else:
            answer = locate(symptom, None, options)
        if answer.stopped_by:
            raise answer.stopped_by
        return breaks_in(symptom, answer, behind)
