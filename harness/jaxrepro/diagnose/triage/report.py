"""The triage report: Markdown in the shape of JAX's issue template."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from jaxrepro.diagnose.locate.answer import Row
from jaxrepro.diagnose.locate.words import change_lines, evidence_table, headline, undone_lines
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.words import match_line, sections
from jaxrepro.programs.catalogue import WHOSE_FAULT
from jaxrepro.run.privacy.large_constants import MAX_ENTRIES, without_large_constants
from jaxrepro.run.privacy.scrub import Scrubber, printable
from jaxrepro.run.recording import scrubber_for
from jaxrepro.run.variables import settings_in
from jaxrepro.system import markdown as md

GITHUB_LIMIT = 65_536
MAX_MODULE, MAX_TRIALS, MAX_NOTES = 30_000, 60, 20
CONSTANTS_LEFT_OUT = (
    f"Constants of more than {MAX_ENTRIES} entries are left out, since they may be the program's "
    "data. `jaxrepro triage --keep-constants` keeps them."
)


def _clipped(body: str, room: int, language: str = "") -> str:
    # A fence is as long as the backticks inside it, so those count three times.
    while len(fenced := md.block(body, language)) > room:
        body = body[: len(body) * 3 // 4] + "\n[cut to fit]"
    return fenced


def _folded(title: str, fenced: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{fenced}\n\n</details>"


def _allowed_info(info: str, scrub: Scrubber) -> str:
    """Leave out the variables that jax prints, and other people's processes from nvidia-smi."""
    lines = []
    for line in info.partition("| Processes:")[0].splitlines():
        if not re.match(r"[A-Z_][A-Z0-9_]*=", line):
            lines.append(scrub.text(line))
    return re.sub(r"node='[^']*'", "node='<host>'", "\n".join(lines))


def scrubber_of(case: Case) -> Scrubber:
    """Read the program's secrets afresh, since all of the case's runs may be stored ones."""
    return scrubber_for(case.job) if case.job else Scrubber()


def _title(case: Case) -> str:
    since = (
        f" {headline(case.releases)}." if case.releases and case.releases.status == "found" else ""
    )
    return f"## {md.code(case.name)}: {md.plain((case.finding.summary() + since)[:300])}"


def _finding(case: Case) -> str:
    # A reproducer's likeness to itself is nothing to tell a maintainer.
    others = [m for m in case.known if m.target.source != case.source or m.target.facts.url]
    parts = []
    for title, lines in sections(replace(case, known=others)):
        parts.append(f"**{title}**")
        for is_code, group in groupby(lines, lambda line: line.startswith("    ")):
            text = textwrap.dedent("\n".join(line[:1000] for line in group))
            parts.append(
                md.block(text) if is_code else "\\\n".join(map(md.plain, text.split("\n")))
            )
    return "\n\n".join(parts)


def _script(case: Case, scrub: Scrubber) -> Iterator[str]:
    if source := case.reduced or case.source:
        short = "**A short script that shows it**, with `uv run`. The stacks are the program's."
        yield short if case.reduced else "**The script**"
        yield _clipped(printable(scrub.source(source, is_python=True)), 20_000, "python")


def _judged_by_all(row: Row, case: Case) -> Row:
    if row.state == "good" and case.breaks.changes_results_of(row.build.version):
        return replace(row, state="other", evidence="without this symptom, but with other results")
    return row


def _releases(case: Case) -> Iterator[str]:
    if answer := case.releases:
        yield "**The releases**"
        yield "\n".join(line for change in answer.changes for line in change_lines(change, answer))
        yield evidence_table(replace(answer, rows=[_judged_by_all(r, case) for r in answer.rows]))
    if case.replay and not case.replay.blame.package:
        yield md.plain(f"Whether it is jax or XLA: {case.replay.blame.why}.")


def _similar_bugs(case: Case) -> Iterator[str]:
    lines = []
    for match in case.known:
        facts = match.target.facts
        if match.target.source != case.source or facts.url:
            details = [WHOSE_FAULT[facts.cause]] if facts.cause else []
            details += [f"Its own fix: {cure.about}." for cure in match.cures]
            details += ["Its releases are not this program's."] if match.fits is False else []
            lines += [f"- {md.plain(match_line(match))}", *(f"  - {md.plain(d)}" for d in details)]
    if lines:
        yield "**Bugs that it is like**"
        yield "\n".join(lines)


def _system_info(case: Case, scrub: Scrubber) -> str:
    info = _allowed_info(case.environment_info, scrub)
    if not case.runs:  # a stuck job
        return md.plain(case.finding.summary())
    packages = (f"{name}=={version}" for name, version in case.runs[0]["packages"].items())
    return _clipped(f"{info}\npackages: {' '.join(packages)}".strip(), 5000)


def _how_it_was_found(case: Case, command: str, scrub: Scrubber) -> Iterator[str]:
    yield "### How this was found"
    yield _clipped(command, 1500, "sh")
    finding = case.finding
    notes = [*case.notes, *undone_lines(case.unfinished)]
    if finding.kind and finding.sides and finding.seen.compared:
        notes += finding.seen.comparison_lines(finding.sides.tolerance)
    yield "\n".join(f"- {md.plain(scrub.text(note)[:400])}" for note in notes[:MAX_NOTES])
    if variables := settings_in(case.runs[0]["settings"]["env"]) if case.runs else {}:
        listed = "\n".join(f"{name}={value}" for name, value in variables.items())
        yield _folded("Environment variables", _clipped(listed, 2000))
    if case.trials:
        ordered = sorted(case.trials, key=lambda trial: trial.result != "cure")[:MAX_TRIALS]
        rows = [[md.plain(t.workaround.about), t.result, md.plain(t.detail[:200])] for t in ordered]
        lines = "\n".join(trial.workaround.line for trial in case.offered)
        table = md.table([["workaround", "result", "runs"], *rows])
        cures = f"\n\nThe cures:\n\n{_clipped(lines, 3000, 'python')}" if lines else ""
        yield _folded("All that was tried", table + cures)


def _module(case: Case, scrub: Scrubber, room: int, *, keep_constants: bool) -> str:
    if not (case.replay and (whole := case.replay.module) and room > 1000):
        return ""
    shown = whole if keep_constants else without_large_constants(whole)
    module = _clipped(scrub.source(shown), room, "mlir")
    return _folded(
        "The module on the bad side",
        module if shown == whole else f"{CONSTANTS_LEFT_OUT}\n\n{module}",
    )


def report_markdown(case: Case, command: str, *, keep_constants: bool = False) -> str:
    """Open with what a maintainer wants first: a title, the finding and the script."""
    scrub = scrubber_of(case)
    attached = (each for each in case.finding.attachments() if each.text.strip())
    description = [
        _title(case),
        "### Description",
        _finding(case),
        *_script(case, scrub),
        *_releases(case),
        *_similar_bugs(case),
        *(_folded(each.title, _clipped(each.text, each.room)) for each in attached),
    ]
    rest = [
        "### System info (python version, jaxlib version, accelerator, etc.)",
        _system_info(case, scrub),
        *_how_it_was_found(case, command, scrub),
    ]
    room = min(GITHUB_LIMIT - len("\n\n".join(description + rest)) - 500, MAX_MODULE)
    module = _module(case, scrub, room, keep_constants=keep_constants)
    return "\n\n".join(filter(None, (*description, module, *rest))) + "\n"
