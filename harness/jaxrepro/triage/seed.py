"""What a triage leaves beside its report, so that `jaxrepro new` can make a reproducer of it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from jaxrepro.errors import UsageError
from jaxrepro.paths import write_atomically
from jaxrepro.runner.job import Job
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.variables import inherited_tuning
from jaxrepro.triage.case import Case

FORMAT = 1


@dataclass(frozen=True)
class Seed:
    name: str
    source: str
    packages: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # keys of [tool.jaxrepro]
    cures: dict[str, dict[str, Any]] = field(default_factory=dict)  # configurations, by name
    format: int = FORMAT


def write_seed(report: Path, case: Case, job: Job) -> None:
    if case.source is None:
        return
    scrub, added = Scrubber(), job.overrides
    env = scrub.variables(inherited_tuning(job.target) | added.env)
    cures = {}
    for cure in (trial.workaround for trial in case.cures):
        flags = f"{env.get('XLA_FLAGS', '')} {cure.xla_flag}".strip()
        cures[cure.name] = {
            "about": cure.about,
            "role": "workaround",
            "env": cure.env | ({"XLA_FLAGS": flags} if cure.xla_flag else {}),
            "options": cure.option,
            "releases": "" if cure.releases == "all" else cure.releases,
        }
    settings = {
        "env": env,
        "options": added.options,
        "args": [scrub.text(word) for word in added.args],
        "timeout": added.timeout_s,
    }
    seed = Seed(case.name, scrub.text(case.source), list(added.packages), settings, cures)
    write_atomically(report.with_suffix(".json"), json.dumps(asdict(seed), indent=1) + "\n")


def read_seed(given: Path) -> Seed:
    """From a report, the file beside it, or a folder, where the latest triage counts."""
    found = list(given.glob("report*.json")) if given.is_dir() else []
    path = max(found, key=lambda file: file.stat().st_mtime, default=given / "report")
    path = (path if given.is_dir() else given).with_suffix(".json")
    try:
        seed = Seed(**json.loads(path.read_text(encoding="utf-8-sig")))
        shapes = (seed.name, str), (seed.source, str), (seed.packages, list), (seed.settings, dict)
        if not all(isinstance(*shape) for shape in (*shapes, (seed.cures, dict))):
            raise TypeError
        return seed
    except (OSError, ValueError, TypeError):
        raise UsageError(
            f"{given} is not a script, and no triage result can be read from {path}.",
            "Name a .py file, or the folder or report that `jaxrepro triage SCRIPT` wrote.",
        ) from None
