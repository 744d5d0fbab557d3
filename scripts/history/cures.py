"""Triage the confirmed slowdowns, and keep what cured each."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from jaxrepro.diagnose.symptoms.cost import HigherCost
from jaxrepro.diagnose.symptoms.finding import Alike
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.request import TriageRequest
from jaxrepro.diagnose.triage.steps import triage
from jaxrepro.run.progress import RunLog
from jaxrepro.system import paths
from jaxrepro.track.history.series import Step
from scripts.history.sweep import HISTORY, steps_in, timings

CURES = HISTORY.folder / "cures.json"


def name_of(step: Step) -> str:
    return f"{step.row.repro} {step.metric} {step.old} {step.new}"


def known_cures() -> dict[str, list[str] | str]:
    """An empty list means that no workaround cured it. A text says why none was tried on it."""
    found: dict[str, list[str] | str] = json.loads(CURES.read_text()) if CURES.exists() else {}
    return found


def slowdowns_to_triage(names: Sequence[str] = ()) -> list[Step]:
    """Triage follows the phase that grew most. Running matters most, so those go first."""
    steps = (step for row in timings(names) if row.is_workload for step in steps_in(row))
    slower = [s for s in steps if s.is_confirmed and s.rises and s.metric.endswith("_s")]
    slower.sort(key=lambda step: step.ratio)
    worst = reversed({(step.row.repro, step.new): step for step in slower}.values())
    return sorted(worst, key=lambda step: step.metric != "run_s")


def _answer(step: Step, case: Case) -> list[str] | str | None:
    """None if triage did not get to the end of its workarounds."""
    if not isinstance(finding := case.finding, HigherCost):
        return (
            "too small for triage to see" if isinstance(finding, Alike) else "triage could not tell"
        )
    growth = finding.growth
    if growth.part.metric != step.metric:
        return f"triage follows {growth.part.metric}, which grew more"
    cures = [trial.workaround.name for trial in case.trials if trial.result == "cure"]
    return cures if cures or all(trial.result != "not tried" for trial in case.trials) else None


def find_cures(names: Sequence[str]) -> None:
    for step in slowdowns_to_triage(names):
        if name_of(step) in known_cures():
            continue
        assert step.row.target
        with tempfile.TemporaryDirectory(prefix="jaxrepro-") as folder:
            request = TriageRequest(
                target=step.row.target,
                good=step.old,
                bad=step.new,
                releases="none",
                results=Path(folder),
            )
            with RunLog(judged=False) as log:
                case = triage(request, log)
        if case.interrupted:
            raise KeyboardInterrupt
        print(name_of(step), answer := _answer(step, case), flush=True)
        if answer is not None:
            known = known_cures() | {name_of(step): answer}
            paths.write_atomically(CURES, json.dumps(known, indent=1, sort_keys=True) + "\n")
