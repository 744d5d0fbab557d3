"""Add new releases to the table, with the pins of their day."""

import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from jaxrepro.errors import CannotInstall
from jaxrepro.processes.uv import uv
from jaxrepro.releases.checkout import Checkout, minimum_jaxlib_in
from jaxrepro.releases.index import Upload, uploads
from jaxrepro.releases.table import PINNED_PYTHON, Build, ReleaseTable, cutoff_after

OLDEST = Version("0.4.18")  # no earlier release has its jaxlib on PyPI
NEWEST_PYTHON = "3.14"  # only so that uv will unpack any jax wheel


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


def _minimum_jaxlib(version: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        install = ("pip", "install", "--quiet", "--no-deps", "--python", sys.executable)
        any_python = ("--python-version", NEWEST_PYTHON)
        uv(
            *install,
            *any_python,
            "--target",
            folder,
            f"jax=={version}",
            doing=f"read jax {version}",
        )
        return minimum_jaxlib_in(Path(folder, "jax/version.py").read_text())


def _completed(release: Build, checkout: Checkout | None) -> Build:
    """XLA's pin is in no wheel, so it stays unknown until a clone is at hand."""
    tag = checkout.tag_of(release.jaxlib) if checkout and not release.xla else None
    return replace(
        release,
        min_jaxlib=release.min_jaxlib or _minimum_jaxlib(release.version),
        xla=checkout.xla_pin(tag) if checkout and tag else release.xla,
    )


def refreshed(
    table: ReleaseTable, say: Callable[[str], None], checkout: Checkout | None = None
) -> ReleaseTable:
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
            added.append(Build(version, upload.uploaded, upload.requires_python, _pins(upload)))
            say(f"added {version}")
        except CannotInstall:
            unavailable[version] = "it does not install with the packages of its day"
            say(f"left out {version}: {unavailable[version]}")
    merged = table.merged_with(ReleaseTable(added, unavailable))
    return replace(merged, releases=[_completed(release, checkout) for release in merged.releases])
