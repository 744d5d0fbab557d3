"""Write the archive to attach to a report: the runs, the full output and XLA's dumps."""

import io
import json
import tarfile
from pathlib import Path

from jaxrepro.diagnose.triage.case import Case
from jaxrepro.diagnose.triage.report import CONSTANTS_LEFT_OUT, scrubber_of
from jaxrepro.run.privacy.large_constants import without_large_constants
from jaxrepro.system.units import MIB

MAX_DUMPS = 200 * MIB


def write_archive(
    path: Path, case: Case, report: str, dumps: Path, *, keep_constants: bool = False
) -> None:
    """Every file is scrubbed, and none carries its owner's name."""
    scrub, shown = scrubber_of(case), str if keep_constants else without_large_constants
    with tarfile.open(path, "x:gz") as archive:

        def add(name: str, content: str) -> None:
            member, data = tarfile.TarInfo(name), content.encode(errors="replace")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))

        add("report.md", report)
        if not keep_constants:
            add("README.txt", f"{CONSTANTS_LEFT_OUT}\n")
        add("runs.jsonl", "".join(json.dumps(record) + "\n" for record in case.runs))
        add("output.log", scrub.text(shown(case.log)))
        if case.source is not None:
            add("script.py", scrub.source(case.source, is_python=True))
        for attachment in case.finding.attachments():
            if attachment.file:
                add(attachment.file, attachment.text)
        if case.replay and case.replay.module:
            add("module.mlir", scrub.source(shown(case.replay.module)))
        room = MAX_DUMPS
        for file in sorted(dumps.glob("*.txt")):
            if (room := room - file.stat().st_size) >= 0:
                add(f"hlo/{file.name}", scrub.text(shown(file.read_text(errors="replace"))))
