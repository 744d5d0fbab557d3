"""The confirmed steps of the workloads' history, as a page of the manual."""

from collections.abc import Sequence
from itertools import groupby

from packaging.version import Version

from jaxrepro.history.matrix import Row
from jaxrepro.history.steps import Step, steps_in
from jaxrepro.runner.record import Record
from jaxrepro.upgrade.timings import libraries_changed
from scripts.history.cures import known_cures, name_of
from scripts.history.picture import PANELS
from scripts.history.sweep import HISTORY

INTRODUCTION = """# Steps in the workloads' timings

<!-- Written by `make index` from results/history. -->

Each is a change of 1.3x or more from the release before. It was seen in
[the history](timings.md#the-history), and confirmed in another sitting, which gave the ratio. A †
marks a workload whose own library changed in the same step. A cure is a jax option or XLA flag that
`jaxrepro triage` confirmed; run that with the two releases to get the line to paste."""


def _entry(step: Step, runs: dict[tuple[str, str | None], Record]) -> str:
    assert step.afresh and step.row.target
    ratio, name = step.afresh.value, step.row.repro
    ends = runs[name, step.old], runs[name, step.new]
    mark = " †" * bool(libraries_changed(step.row.target.facts.dependencies, *ends))
    return f"{name} {max(ratio, 1 / ratio):.1f}x{mark}"


def _cures(steps: Sequence[Step]) -> str:
    known, found = known_cures(), dict[str, list[str]]()
    for step in steps:
        if (cures := known.get(name_of(step))) is not None:
            text = cures if isinstance(cures, str) else " or ".join(f"`{c}`" for c in cures)
            found.setdefault(text or "none found", []).append(step.row.repro)
    return "; ".join(f"{', '.join(names)}: {cure}" for cure, names in found.items())


def _by_size(step: Step) -> float:
    return -abs(step.afresh.log_mean) if step.afresh else 0


def steps_markdown(rows: Sequence[Row]) -> str:
    passes = (r for r in HISTORY.records(row.repro for row in rows) if r["packages"])
    runs = {(record["repro"], record["jax"]): record for record in passes}
    every = [step for row in rows for step in steps_in(row)]
    parts = [INTRODUCTION]
    for metric, phase in PANELS.items():
        confirmed = (step for step in every if step.metric == metric and step.is_confirmed)
        lines = ["| Release | More | Less | Cure, where triage was run |", "|---|---|---|---|"]
        by_release = sorted(confirmed, key=lambda step: (Version(step.new), _by_size(step)))
        for release, group in groupby(by_release, lambda step: step.new):
            steps = list(group)
            more, less = (
                ", ".join(_entry(step, runs) for step in steps if step.rises == way)
                for way in (True, False)
            )
            lines.append(f"| {release} | {more} | {less} | {_cures(steps)} |")
        parts += [f"## {phase}", "\n".join(lines) if lines[2:] else "None."]
    waiting = sum(step.wants_a_sitting for step in every)
    dropped = sum(not step.is_confirmed for step in every) - waiting
    parts.append(
        f"{dropped} other suspected steps were not confirmed when measured again."
        + f" {waiting} more have yet to be measured again." * bool(waiting)
    )
    return "\n\n".join(parts) + "\n"
