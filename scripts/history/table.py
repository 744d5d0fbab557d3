"""The confirmed steps of the timings' history, as a page of the manual."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from packaging.version import Version

from jaxrepro.programs.requirements import IN_EVERY_RELEASE, IN_OLDER_RELEASES
from jaxrepro.run.record import Record
from jaxrepro.system import markdown as md
from jaxrepro.track.history.matrix import Row
from jaxrepro.track.history.series import Step
from jaxrepro.track.history.steps import standing_rises
from jaxrepro.track.in_turns import libraries_changed
from scripts.history.cures import known_cures, name_of
from scripts.history.picture import PANELS
from scripts.history.sweep import HISTORY, steps_in

INTRODUCTION = """# Steps in the timings

<!-- Written by `make index` from results/history. -->

Each is a change of 1.3x or more from the release before, in [the history](timings.md#the-history),
that a later sitting confirmed. A rise in **bold** still stands on the newest release. A † marks a
workload whose own library changed in the same step. A cure is a jax option or XLA flag that
`jaxrepro triage` confirmed; run that with the two releases to get the line to paste."""

Runs = dict[tuple[str, str | None], Record]


def _entry(step: Step, runs: Runs) -> str:
    assert step.row.target
    name = step.row.repro
    ends = runs[name, step.old], runs[name, step.new]
    with_jax = (*IN_EVERY_RELEASE, *IN_OLDER_RELEASES)
    own = [text for text in step.row.target.facts.dependencies if text not in with_jax]
    what = name if step.row.is_workload else f"{name} `{step.metric}`"
    text = f"{what} {max(step.ratio, 1 / step.ratio):.1f}x"
    if step in standing_rises(step.series):
        text = f"**{text}**"
    return f"{text} †" if step.row.is_workload and libraries_changed(own, *ends) else text


def _cures(steps: Sequence[Step]) -> str:
    known, found = known_cures(), dict[str, list[str]]()
    for step in steps:
        if (cures := known.get(name_of(step))) is not None:
            text = cures if isinstance(cures, str) else " or ".join(f"`{c}`" for c in cures)
            found.setdefault(text or "none found", []).append(step.row.repro)
    return "; ".join(f"{', '.join(names)}: {cure}" for cure, names in found.items())


def _table(steps: Iterable[Step], runs: Runs, *, with_cures: bool) -> str:
    rows = [["Release", "More", "Less", "Cure, where triage was run"]]
    in_order = sorted(steps, key=lambda step: (Version(step.new), -abs(math.log(step.ratio))))
    for release, group in groupby(in_order, lambda step: step.new):
        there = list(group)
        more, less = (
            ", ".join(_entry(step, runs) for step in there if step.rises == way)
            for way in (True, False)
        )
        rows.append([release, more, less, _cures(there)])
    return md.table([row if with_cures else row[:-1] for row in rows]) if rows[1:] else "None."


def steps_markdown(rows: Sequence[Row]) -> str:
    passes = (r for r in HISTORY.records(row.repro for row in rows) if r["packages"])
    runs = {(record["repro"], record["jax"]): record for record in passes}
    every = [step for row in rows for step in steps_in(row)]
    confirmed, parts = [step for step in every if step.is_confirmed], [INTRODUCTION]
    for metric, phase in PANELS.items():
        steps = (step for step in confirmed if step.metric == metric and step.row.is_workload)
        parts += [f"## {phase}", _table(steps, runs, with_cures=True)]
    others = (step for step in confirmed if not step.row.is_workload)
    parts += ["## Stress tests", _table(others, runs, with_cures=False)]
    parts.append(
        f"{len(every) - len(confirmed)} other differences between neighbouring releases are not "
        "confirmed, and may be noise."
    )
    return "\n\n".join(parts) + "\n"
