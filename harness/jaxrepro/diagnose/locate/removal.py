"""For a name that a release took out, what the release before it said to use instead."""

import re
from collections.abc import Iterable

from jaxrepro.diagnose.locate.answer import Change, Removal
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.record import Record
from jaxrepro.search.oracles.base import passed, records_or_raise


def warning_about(name: str, runs: Iterable[Record]) -> str | None:
    warnings = (each["message"] for run in runs for each in run.get("deprecations", ()))
    return next((text for text in warnings if re.search(rf"\b{name}\b", text)), None)


def advice_on(name: str, symptom: Symptom, good: Build) -> str | None:
    """Give the warning about a name that the last good build prints."""
    runs = symptom.driver.records_of(symptom.job.on(good))
    if "deprecations" in symptom.job.collectors and any(map(passed, runs)):
        return warning_about(name, runs)
    job = (symptom.stand_in.symptom if symptom.stand_in else symptom).job.on(good)
    return warning_about(
        name, records_or_raise(symptom.driver.repeat([job.observed_by("deprecations")])[0])
    )


def removal_at(symptom: Symptom, change: Change) -> Removal | None:
    if not ((missing := symptom.missing) and change.direction == "broke"):
        return None
    if symptom.blame and not missing.is_sure:  # jax has called one of its own functions wrongly
        return None
    advice = advice_on(missing.name, symptom, change.good_and_bad[0])
    return Removal(missing.name, advice) if advice or missing.is_sure else None
