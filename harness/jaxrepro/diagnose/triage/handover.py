"""What a triage leaves beside its report, so that `jaxrepro new` can make a reproducer of it."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from jaxrepro.diagnose.triage.case import Case
from jaxrepro.run.privacy.secrets import is_secret
from jaxrepro.run.recording import scrubber_for
from jaxrepro.run.variables import inherited_tuning
from jaxrepro.system.errors import UsageError
from jaxrepro.system.paths import write_atomically

FORMAT = 1


@dataclass(frozen=True)
class Handover:
    name: str
    source: str  # empty if it holds a secret
    packages: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # keys of [tool.jaxrepro]
    cures: dict[str, dict[str, Any]] = field(default_factory=dict)  # configurations, by name
    format: int = FORMAT


def write_handover(report: Path, case: Case) -> None:
    if case.source is None or (job := case.job) is None:
        return
    scrub, added = scrubber_for(job), job.overrides
    # A secret variable is left out: the shell that runs the reproducer passes it on.
    variables = inherited_tuning(job.target) | added.env
    env = {name: scrub.source(v) for name, v in variables.items() if not is_secret(name, v)}
    cures = {}
    offered = (trial.workaround for trial in case.offered)
    for cure in (each for each in offered if not (each.without or each.edit)):
        flags = f"{env.get('XLA_FLAGS', '')} {cure.xla_flag}".strip()
        cures[re.sub(r"\W", "_", cure.name.lower())[:40]] = {
            "about": cure.about,
            "role": "workaround",
            "env": cure.env | ({"XLA_FLAGS": flags} if cure.xla_flag else {}),
            "options": cure.option,
            "releases": "" if cure.releases == "all" else cure.releases,
        }
    settings = {
        "env": env,
        "options": {
            name: scrub.source(value) if isinstance(value, str) else value
            for name, value in added.options.items()
        },
        "args": scrub.words(added.args, to_run_again=True),
        "timeout": added.timeout_s,
    }
    packages = list(map(scrub.without_secrets, added.packages))
    # The source will be run again, so it is kept as it is or not at all.
    text = case.reduced or case.source
    source = text if scrub.without_secrets(text, is_python=True) == text else ""
    handover = Handover(case.name, source, packages, settings, cures)
    write_atomically(report.with_suffix(".json"), json.dumps(asdict(handover), indent=1) + "\n")


def read_handover(given: Path) -> Handover:
    """Read it from a report, the file beside it, or a folder, where the latest triage counts."""
    found = list(given.glob("report*.json")) if given.is_dir() else []
    found = [file for file in found if file.with_suffix(".md").exists()] or found  # not the user's
    path = max(found, key=lambda file: file.stat().st_mtime, default=given / "report")
    path = (path if given.is_dir() else given).with_suffix(".json")
    try:
        handover = Handover(**json.loads(path.read_text(encoding="utf-8-sig")))
        shapes = (
            (handover.name, str),
            (handover.source, str),
            (handover.packages, list),
            (handover.settings, dict),
        )
        if not all(isinstance(*shape) for shape in (*shapes, (handover.cures, dict))):
            raise TypeError
        return handover
    except (OSError, ValueError, TypeError):
        raise UsageError(
            f"{given} is not a script, and no triage result can be read from {path}.",
            "Name a .py file, or the folder or report that `jaxrepro triage SCRIPT` wrote.",
        ) from None
