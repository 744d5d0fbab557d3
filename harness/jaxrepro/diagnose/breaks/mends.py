"""Follow a package's own advice on a removed name, so that a run can get past it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxrepro.diagnose.locate.removal import advice_on
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.envs.releases.table import Build
from jaxrepro.run.job import Job
from jaxrepro.run.verdict.missing_api import lacking_keyword, spelled_out

_DOTTED = re.compile(r"\b[A-Za-z_]\w+(?:\.[A-Za-z_]\w*)+")
_ADVISES = re.compile(r"\b(use|instead|replace\w*|renamed|moved)\b", re.IGNORECASE)


class Mend(NamedTuple):
    """In the form that the collector `mends` reads."""

    path: str  # the name that is gone, or the function whose keyword is
    is_of_keywords: bool
    advised: tuple[str, ...]  # other dotted names; for keywords, every word of the advice


def advice_for(symptom: Symptom, good: Build) -> str | None:
    """Give what the last good version warned, or else what the error itself advises."""
    keyword = lacking_keyword(symptom.what)
    if not (name := keyword[1] if keyword else (symptom.lacking or "").rpartition(".")[2]):
        return None
    return advice_on(name, symptom, good) or (
        symptom.what if _ADVISES.search(symptom.what) else None
    )


def mend_for(symptom: Symptom, advice: str | None) -> Mend | None:
    text = re.sub(r"https?://\S+", "", advice or "")
    names = list(dict.fromkeys(map(spelled_out, _DOTTED.findall(text))))
    if symptom.lacking:
        others = tuple(name for name in names if not f"{symptom.lacking}.".startswith(f"{name}."))
        return Mend(symptom.lacking, False, others) if others and "." in symptom.lacking else None
    function, _ = lacking_keyword(symptom.what) or ("", "")
    paths = (name for name in names if name.endswith(f".{function}"))
    words = tuple(dict.fromkeys(re.findall(r"\w+", text)))
    return next((Mend(path, True, words) for path in paths), None)


def mended(job: Job, mends: Sequence[Mend]) -> Job:
    listed = repr(list(map(tuple, mends)))
    return job.observed_by("mends", JAXREPRO_MENDS=listed) if mends else job
