"""The triage report: Markdown in the shape of JAX's issue template, and an archive to attach."""

import io
import json
import re
import tarfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jaxrepro.reports import markdown as md
from jaxrepro.reports import triage_text as text
from jaxrepro.reports.bisect_answer import change_lines, evidence_table
from jaxrepro.reports.upgrade_text import cause_lines, intended_lines, side_lines, symptom_lines
from jaxrepro.runner.scrub import Scrubber, printable
from jaxrepro.runner.variables import settings_in
from jaxrepro.triage.case import Case
from jaxrepro.units import MIB

GITHUB_LIMIT = 65_536
MAX_MODULE, MAX_TRIALS = 30_000, 60
MAX_DUMPS = 200 * MIB


def _clipped(body: str, room: int, language: str = "") -> str:
    # A fence is as long as the backticks inside it, so those count three times.
    while len(fenced := md.block(body, language)) > room:
        body = body[: len(body) * 3 // 4] + "\n[cut to fit]"
    return fenced


def _folded(title: str, fenced: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{fenced}\n\n</details>"


def _allowed_info(info: str, scrub: Scrubber) -> str:
    """jax prints variables too, and nvidia-smi other people's processes."""
    lines = []
    for line in info.partition("| Processes:")[0].splitlines():
        variable = re.match(r"([A-Z_][A-Z0-9_]*)=", line)
        if not variable or settings_in({variable[1]: ""}):
            lines.append(scrub.text(line))
    return re.sub(r"node='[^']*'", "node='<host>'", "\n".join(lines))


def _findings(case: Case) -> Iterator[str]:
    if found := case.upgrade:
        sections = symptom_lines(found), cause_lines(case, found), side_lines(case, found)
        yield _clipped("\n".join(line for lines in sections for line in lines), 4000)
    if case.scene:
        yield md.plain(text.sentence(case))
        if own := "\n".join(text.own_lines(case)):
            yield _clipped(own, 2000)
        if case.scene.message:
            yield _clipped(case.scene.message, 1500)
    # A reproducer's likeness to itself is nothing to tell a maintainer.
    if others := [m for m in case.known if m.target.source != case.source or m.target.facts.url]:
        like = replace(case, known=others)
        yield "**It looks like**\n\n" + "\n".join(
            "  " * line.startswith(" ") + f"- {md.plain(line.strip())}"
            for line in (*text.known_lines(like), *text.fit_lines(like))
        )
    if case.releases:
        yield f"**Releases.** {md.plain(' '.join(text.release_lines(case)))}"
        yield "\n".join(
            line for change in case.releases.changes for line in change_lines(change, case.releases)
        )
        yield evidence_table(case.releases)
    if case.trials:
        rows = [
            [md.plain(t.workaround.about), t.result, md.plain(t.detail[:200])] for t in case.trials
        ]
        yield from map(md.plain, intended_lines(case))
        yield "**Workarounds**\n\n" + md.table([["tried", "result", "runs"], *rows[:MAX_TRIALS]])
        yield from (md.block(trial.workaround.line, "python") for trial in case.cures)


def report_markdown(case: Case, command: str) -> str:
    scrub = Scrubber()
    parts = [
        "### Description",
        f"{md.code(case.name)}: {md.plain(text.what_happens(case))}",
        *_findings(case),
    ]
    if case.reduced:
        parts += [
            "**A short script that shows it**, with `uv run`. The stacks are the program's.",
            _clipped(printable(scrub.source(case.reduced)), 20_000, "python"),
        ]
    elif case.source is not None:
        parts += [
            "**The script**",
            _clipped(printable(scrub.source(case.source)), 20_000, "python"),
        ]
    if case.scene and case.scene.stacks:
        parts.append(_folded("Stacks", _clipped("\n".join(text.all_stacks(case)), 18_000)))
    if case.failure and case.failure["output"].strip():
        parts.append(_folded("The end of the output", _clipped(case.failure["output"], 4500)))
    parts.append("\n".join(f"- {md.plain(scrub.text(note)[:400])}" for note in case.notes))
    parts += ["Made with:", _clipped(command, 1500, "sh")]
    parts.append("### System info (python version, jaxlib version, accelerator, etc.)")
    info = _allowed_info(case.environment_info, scrub)
    if case.runs:
        variables = settings_in(case.runs[0]["settings"]["env"])
        packages = " ".join(
            f"{name}=={version}" for name, version in case.runs[0]["packages"].items()
        )
        info += "".join(
            f"\n{name}={value}" for name, value in variables.items() if f"{name}=" not in info
        )
        info += f"\npackages: {packages}"
    elif case.scene:
        info = f"jax: {case.scene.jax or 'not loaded'}"
    parts.append(_clipped(info.strip(), 5000))
    room = min(GITHUB_LIMIT - len("\n\n".join(parts)) - 500, MAX_MODULE)
    if case.upgrade and case.upgrade.module and room > 1000:
        module = _clipped(scrub.source(case.upgrade.module), room, "mlir")
        parts.insert(-4, _folded(f"The module on jax {case.runs[0]['jax']}", module))
    return "\n\n".join(filter(None, parts)) + "\n"


def write_archive(path: Path, case: Case, report: str, dumps: Path) -> None:
    """Every file is scrubbed, and none carries its owner's name."""
    scrub = Scrubber()
    with tarfile.open(path, "w:gz") as archive:

        def add(name: str, content: str) -> None:
            member, data = tarfile.TarInfo(name), content.encode(errors="replace")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

        add("report.md", report)
        add("runs.jsonl", "".join(json.dumps(record) + "\n" for record in case.runs))
        add("output.log", scrub.text(case.log))
        if case.source is not None:
            add("script.py", scrub.source(case.source))
        if case.scene:
            add("stacks.txt", "\n".join(text.all_stacks(case)))
        if case.upgrade and case.upgrade.module:
            add("module.mlir", scrub.source(case.upgrade.module))
        room = MAX_DUMPS
        for file in sorted(dumps.glob("*.txt")):
            if (room := room - file.stat().st_size) >= 0:
                add(f"hlo/{file.name}", scrub.text(file.read_text(errors="replace")))
