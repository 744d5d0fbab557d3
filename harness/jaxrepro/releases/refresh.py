"""Add new releases to the table, with the pins of their day."""

import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from jaxrepro.errors import CannotInstall
from jaxrepro.processes.uv import uv
from jaxrepro.releases.index import Upload, uploads
from jaxrepro.releases.table import PINNED_PYTHON, Release, ReleaseTable, cutoff_after

OLDEST = Version("0.4.18")  # no earlier release has its jaxlib on PyPI


def _pins(upload: Upload) -> dict[str, str]:
    minor = int(PINNED_PYTHON.split(".")[1])
    accepted = SpecifierSet(upload.requires_python).filter(f"3.{n}" for n in range(minor, 40))
    with tempfile.TemporaryDirectory() as folder:
        wanted = Path(folder, "requirements.in")
        wanted.write_text(f"jax[cpu]=={upload.version}\njaxlib\n")
        resolved = uv(
            *("pip", "compile", "--quiet", "--no-header", "--no-annotate", wanted),
            *("--python", sys.executable, "--python-version", next(iter(accepted), PINNED_PYTHON)),
            *("--exclude-newer", cutoff_after(upload.uploaded)),
            doing=f"resolve jax {upload.version}",
        )
    return dict(re.findall(r"^([\w.-]+)==(\S+)", resolved, re.MULTILINE))


def refreshed(table: ReleaseTable, say: Callable[[str], None]) -> ReleaseTable:
    """The table with what is new on the index. Pins that it already holds never change."""
    known = {release.version for release in table.releases}
    added, unavailable = [], {}
    for upload in uploads("jax"):
        version = str(upload.version)
        if version in known or upload.version < OLDEST or upload.version.is_prerelease:
            continue
        if upload.yanked:
            unavailable[version] = "it was yanked from the index"
            continue
        try:
            added.append(Release(version, upload.uploaded, upload.requires_python, _pins(upload)))
            say(f"added {version}")
        except CannotInstall:
            unavailable[version] = "it does not install with the packages of its day"
            say(f"left out {version}: {unavailable[version]}")
    return table.merged_with(ReleaseTable(added, unavailable))
