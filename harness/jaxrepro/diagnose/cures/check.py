"""See that a cure leaves the program's results as they should be."""

from dataclasses import dataclass, replace

from jaxrepro.diagnose.comparing.settling import settle
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.cures.trials import Trial
from jaxrepro.diagnose.cures.workarounds import Reach
from jaxrepro.diagnose.differences.computations import survey_computations
from jaxrepro.diagnose.differences.difference import Cause, Difference, Runs, Survey
from jaxrepro.diagnose.differences.outputs import survey_outputs
from jaxrepro.diagnose.differences.values import is_apart
from jaxrepro.run.job import Job
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.record import Record, describe
from jaxrepro.search.oracles.base import passed

TRIES_FOR_A_PASS = 6  # of a flaky program with no good side


@dataclass(frozen=True)
class CureCheck:
    """Call it with a trial that looks like a cure. It gives the trial back, judged by results."""

    sides: Sides  # as in `Reference`
    other: Job | None = None

    def _passing_run(self, job: Job) -> Record | None:
        (runs,) = self.sides.runs(
            [job],
            lambda seen: [
                0 if any(map(passed, seen[0])) else min(len(seen[0]) + 1, TRIES_FOR_A_PASS)
            ],
        )
        return next(filter(passed, runs), None)

    def _is_new(self, difference: Difference) -> bool:
        if self.other is None or difference.cause is not Cause.SIDE:
            return True
        ((run, *_),) = replace(self.sides, good=self.other).observed()[:1]
        theirs, weighed = difference.value_in(run), difference.weighed
        return not theirs or is_apart(theirs, weighed.bad, self.sides.tolerance, weighed.noise)

    def _survey(self, runs: Runs[Record], tolerance: float) -> Survey:
        survey, computed = survey_outputs(runs, tolerance), survey_computations(runs, tolerance)
        # A cure may lay a value out otherwise inside, as over shards, if the outputs bear that out.
        inner = (d for d in computed.differences if not survey.compared or _has_one_shape(d))
        every = *survey.differences, *inner
        return replace(
            survey,
            differences=list(filter(self._is_new, every)),
            compared=[*survey.compared, *computed.compared],
        )

    def __call__(self, trial: Trial) -> Trial:
        sides = replace(self.sides, bad=trial.workaround.applied_to(self.sides.bad)).observing()
        if (reference := self._passing_run(sides.good)) is None:
            return _unchecked(trial)
        if not passed(cured := sides.runs([sides.bad])[0][0]):
            return replace(trial, result="no cure", detail=f"{describe(cured)} on a further run")
        settled = settle(sides, Runs([reference], [cured]), self._survey)
        if found := settled.found:
            detail = f"{found.where}: {found.shown[1]}, in place of {found.shown[0]}"
            return replace(trial, result="changes the results", detail=Scrubber().text(detail))
        causes = {each.cause for each in settled.survey.differences} - {Cause.CHANCE, Cause.LIBRARY}
        if not settled.survey.compared or settled.survey.cut_short or Cause.RARE in causes:
            return _unchecked(trial)
        same = "results that differ only as rounding moves them" if causes else "the same results"
        return replace(trial, detail=f"{trial.detail}, with {same}")


def _has_one_shape(difference: Difference) -> bool:
    return difference.weighed.good.shape == difference.weighed.bad.shape


def _unchecked(trial: Trial) -> Trial:
    """Deal with a cure whose results could not be compared.

    A program can be wrong without one of XLA's passes, so only results can vouch for that.
    """
    if trial.workaround.reach is Reach.ONE_PASS:
        return replace(trial, result="not tried", detail="its results could not be compared")
    return trial
