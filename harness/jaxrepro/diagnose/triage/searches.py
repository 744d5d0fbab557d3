"""Search for the cause of a symptom and for its cures, in turn or side by side."""

from collections.abc import Iterator
from dataclasses import replace

from jaxrepro.diagnose.cures.find import Cures, find_cures
from jaxrepro.diagnose.known_bugs.by_failure import known_edges
from jaxrepro.diagnose.locate.answer import Answer
from jaxrepro.diagnose.locate.locate import (
    answer_so_far,
    lies_between,
    locate,
    locate_among,
    plan_search,
)
from jaxrepro.diagnose.locate.options import SearchOptions
from jaxrepro.diagnose.packages.newer import newer_library
from jaxrepro.diagnose.symptoms.symptom import Symptom
from jaxrepro.diagnose.triage.case import Case, Work
from jaxrepro.diagnose.triage.request import TriageRequest
from jaxrepro.envs.releases.table import Build
from jaxrepro.search.driver import Driver
from jaxrepro.system.errors import CannotRun


def _for_releases(request: TriageRequest, symptom: Symptom) -> Driver:
    """Stored runs may serve the search over releases. A cure is always shown afresh."""
    return replace(symptom.driver, reuse=not (request.fresh or symptom.sides))


def _with_cures(case: Case, cures: Cures) -> Case:
    done = [Work.CURES] if cures.is_finished else []
    return _with_intent(case.having_done(*done, finding=cures.symptom, cures=cures))


def _with_answer(case: Case, answer: Answer) -> Case:
    done = [] if answer.status == "unfinished" else [Work.RELEASES]
    return _with_intent(case.having_done(*done, releases=answer, replay=answer.replay))


def _with_intent(case: Case) -> Case:
    """Mark the changes between the two sides as meant, if an old default cures the symptom."""
    if not (case.intended and case.releases):
        return case
    changes = [replace(c, is_intended=lies_between(case.finding.sides, c)) for c in case.changes]
    return replace(case, releases=replace(case.releases, changes=changes))


def cause_then_cures(
    request: TriageRequest,
    case: Case,
    symptom: Symptom,
    builds: list[Build],
    options: SearchOptions,
) -> Iterator[Case]:
    """No flag of jax's mends another package, so none is tried if that is the cause."""
    known = symptom.known_bugs(case.source)
    if builds and symptom.sides and not symptom.sides.are_releases:
        yield (case := _with_answer(case, locate(symptom, None, options)))
    elif builds:
        reusing = replace(symptom, driver=_for_releases(request, symptom))
        answer = locate_among(reusing, builds, replace(options, hints=known_edges(known, builds)))
        yield (case := _with_answer(case, answer))
    is_jaxs = not (case.releases and case.releases.is_another_packages)
    yield (case := replace(case, known=known if is_jaxs else []))
    tries_any = request.workarounds and is_jaxs
    yield _with_cures(
        case, find_cures(symptom, case.known, tries_any=tries_any, repeat=request.repeat)
    )


def cures_beside_releases(
    request: TriageRequest,
    case: Case,
    symptom: Symptom,
    builds: list[Build],
    options: SearchOptions,
) -> Iterator[Case]:
    yield (case := replace(case, known=symptom.known_bugs(case.source)))
    reusing = _for_releases(request, symptom)
    options = replace(options, hints=known_edges(case.known, builds))
    planned = plan_search(replace(symptom, driver=reusing), builds, options) if builds else None
    beside = [planned.search] if planned else []
    cures = find_cures(
        symptom, case.known, tries_any=request.workarounds, repeat=request.repeat, beside=beside
    )
    case = _with_cures(case, cures)
    if planned is None:
        yield case
        return
    if cures.stopped_by:
        answer = answer_so_far(planned)
    else:
        yield case
        answer = locate(replace(cures.symptom, driver=reusing), planned, options)
    troubles = [each for each in planned.search.troubles if isinstance(each, CannotRun)]
    notes = [f"Not every release could be tested. {each.cause}" for each in troubles[:1]]
    yield _with_answer(case, answer).with_notes(*notes)


def with_a_newer_library(case: Case, symptom: Symptom) -> Case:
    answer = case.releases
    if not answer or any(c.direction == "fixed" and not c.is_jax for c in answer.culprits):
        return case
    found = newer_library(symptom.tester(), case.runs)
    answer = replace(answer, packages=[*answer.packages, *found.changes])
    return replace(case, releases=answer).with_notes(*found.notes)
