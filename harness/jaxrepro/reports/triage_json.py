"""A triage as JSON."""

from dataclasses import asdict
from typing import Any

from jaxrepro.bisect.answer import requirement
from jaxrepro.corpus.notebook import split_cell_file
from jaxrepro.reports import triage_text as text
from jaxrepro.reports.bisect_answer import change_json
from jaxrepro.reports.culprits import culprit_json
from jaxrepro.reports.upgrade_text import INTERVAL_CONFIDENCE, users_line
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.triage.case import Case
from jaxrepro.upgrade.findings import Findings
from jaxrepro.verdict.stacks import Frame


def _comparison(case: Case, found: Findings) -> dict[str, Any]:
    growth, scrub = found.growth, Scrubber()
    differences = {
        name: each
        and dict(
            zip(("where", "good", "bad"), map(scrub.text, (each.where, *each.shown)), strict=True)
        )
        for name, each in (("output", found.output), ("computation", found.computation))
    }
    changes = case.releases.changes if case.releases else []
    blames = (found.replayed, *(change.blame for change in changes))
    return {
        "alike": found.are_alike,
        "compared": list(map(scrub.text, dict.fromkeys(found.compared))),
        "not_compared": list(map(scrub.text, dict.fromkeys(found.left_out))),
        "tolerance": found.tolerance,
        **differences,
        "right": found.ruling and found.ruling.right,
        "intended": bool(case.intended),
        "phase": found.phase,
        "function": found.function,
        "ratio": growth and growth.ratio.value,
        "interval": growth and growth.ratio.interval(INTERVAL_CONFIDENCE),
        "blame": next((blame.package for blame in blames if blame and blame.package), None),
        "replay": found.replayed and found.replayed.why,
    }


def _place(line: Frame) -> dict[str, Any]:
    file, cell = split_cell_file(line["file"])
    return {"file": file, "line": line["line"]} | ({"cell": cell} if cell else {})


def triage_json(case: Case) -> dict[str, Any]:
    (older, newer), line, found = case.nearest_good(), users_line(case), case.upgrade
    run = case.failure or (
        case.runs[-1] if case.runs else asdict(case.scene) if case.scene else None
    )
    return {
        "run": run,
        "summary": text.what_happens(case),
        "symptom": found.symptom if found else case.scene and case.scene.outcome,
        "line": line and _place(line),
        **(_comparison(case, found) if found else {}),
        "runs": len(case.runs),
        "failures": case.failures,
        "diagnosis": text.sentence(case).strip() or None,
        "pattern": case.diagnosis.pattern if case.diagnosis else None,
        "module": case.module,
        "known": [match.target.name for match in case.known],
        "family": case.known[0].target.facts.family if case.known else None,
        "ruled_out": [match.target.name for match in case.known if match.fits is False],
        "changes": list(map(change_json, case.releases.changes)) if case.releases else [],
        "culprits": list(map(culprit_json, case.releases.culprits)) if case.releases else [],
        "requirement": case.releases and requirement(case.releases),
        "nearest_good": {"older": older, "newer": newer},
        "workarounds": [trial.workaround.line for trial in case.cures],
        "tried": {t.workaround.name: t.result for t in case.trials if t.result != "not tried"},
        "not_tried": [t.workaround.name for t in case.trials if t.result == "not tried"],
        "known_fixes": {m.target.name: [cure.about for cure in m.cures] for m in case.known},
        "notes": case.notes,
    }
