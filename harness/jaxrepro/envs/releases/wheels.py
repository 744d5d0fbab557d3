"""Nightlies and local wheels, from a folder or an index, as a table of builds."""

import contextlib
import re
import urllib.parse
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from html.parser import HTMLParser
from pathlib import Path

from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from jaxrepro.envs.releases.checkout import minimum_jaxlib_in
from jaxrepro.envs.releases.index import get
from jaxrepro.envs.releases.table import PINNED_PYTHON, Build, ReleaseTable
from jaxrepro.envs.spec import moves_with_jax
from jaxrepro.programs.accelerators import LOCAL, PLUGIN, accelerator_among
from jaxrepro.programs.requirements import name_of
from jaxrepro.system.errors import Trouble, UsageError


@dataclass(frozen=True)
class Wheel:
    project: str
    version: Version
    url: str
    path: Path | None = None


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [value for name, value in attrs if name == "href" and value]


def _links_on(page: str) -> list[str]:
    (links := _Links()).feed(get(page, "text/html").decode(errors="replace"))
    return [urllib.parse.urljoin(page, link) for link in links.found]


def _listed_at(index: str, plugins: Iterable[str]) -> list[str]:
    """List the files of a simple index, or of a page of links."""
    urls: list[str] = []
    troubles = []
    for page in (f"{index.rstrip('/')}/jax/", f"{index.rstrip('/')}/jaxlib/", index):
        if urls and page == index:
            break
        try:
            urls += _links_on(page)
        except Trouble as trouble:
            troubles.append(trouble)
    if len(troubles) == 3:
        raise Trouble(troubles[-1].cause, "Check the address given to --builds.")
    for plugin in plugins:
        with contextlib.suppress(Trouble):
            urls += _links_on(f"{index.rstrip('/')}/{plugin}/")
    return urls


def _wheels(source: str, plugins: Iterable[str]) -> list[Wheel]:
    found: list[tuple[str, Path | None]]
    if source.startswith(("http://", "https://")):
        found = [(url, None) for url in _listed_at(source, plugins)]
    elif (folder := Path(source).expanduser().resolve()).exists():
        files = sorted(folder.rglob("*.whl")) if folder.is_dir() else [folder]
        found = [(file.as_uri(), file) for file in files]
    else:
        raise UsageError(
            f"There is nothing at {source}.", "Give --builds a folder, a wheel or an index."
        )
    python = tuple(map(int, PINNED_PYTHON.split(".")))
    abi = "cp" + PINNED_PYTHON.replace(".", "")
    installable = {*cpython_tags(python, [abi]), *compatible_tags(python)}
    wheels = []
    for url, path in found:
        filename = urllib.parse.unquote(urllib.parse.urlsplit(url).path.rpartition("/")[2])
        with contextlib.suppress(InvalidWheelFilename):
            project, version, _, tags = parse_wheel_filename(filename)
            if moves_with_jax(project) and tags & installable:
                wheels.append(Wheel(project, version, url, path))
    return sorted(wheels, key=lambda wheel: wheel.version)


def _minimum_jaxlib(wheel: Wheel) -> str | None:
    with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile):
        if wheel.path:
            with zipfile.ZipFile(wheel.path) as archive:
                return minimum_jaxlib_in(archive.read("jax/version.py").decode())
    return None


def _partner(table: ReleaseTable, wheel: Wheel, minimum: str | None) -> Build:
    """The release that lends a build its other packages: the one before it, if that will do."""
    if wheel.project == "jaxlib":
        minimum = wheel.version.base_version
    older = [release for release in table.releases if Version(release.version) <= wheel.version]
    for release in table.releases[max(len(older) - 1, 0) :]:
        if minimum is None or Version(release.jaxlib) >= Version(minimum):
            return release
    return table.releases[-1]


def _accelerators(jaxlib: Wheel, wheels: list[Wheel], table: ReleaseTable) -> dict[str, list[str]]:
    """Give the builds whose plugins were made beside this jaxlib. No other plugin would fit."""
    released = next((r for r in table.releases if Version(r.jaxlib) == jaxlib.version), None)
    found: dict[str, dict[str, str]] = {}
    for wheel in wheels:
        if wheel.version == jaxlib.version and PLUGIN.fullmatch(name := wheel.project):
            build = accelerator_among([name]).removesuffix(LOCAL)
            extra = "[with-cuda]" * bool(re.fullmatch(r"jax-cuda\d+-plugin", name))
            found.setdefault(build, {})[name] = f"{name}{extra} @ {wheel.url}"
    own = {build: list(parts.values()) for build, parts in found.items()}
    return (released.accelerators if released else {}) | own


def table_of_builds(source: str, table: ReleaseTable) -> ReleaseTable:
    """Make one build for each jax wheel, or, where there is none, for each jaxlib wheel."""
    newest = (name_of(text) for each in table.releases[-1].accelerators.values() for text in each)
    wheels = _wheels(source, sorted(name for name in newest if name.startswith("jax-")))
    jaxlibs = {wheel.version: wheel for wheel in wheels if wheel.project == "jaxlib"}
    leading = {wheel.version: wheel for wheel in wheels if wheel.project == "jax"} or jaxlibs
    if not leading:
        raise UsageError(
            f"{source} holds no wheel of jax or jaxlib for Python {PINNED_PYTHON} on this machine.",
            "Give --builds a folder, a wheel or an index that does.",
        )
    builds = []
    for version, wheel in leading.items():
        minimum = _minimum_jaxlib(wheel)
        partner = _partner(table, wheel, minimum)
        recent = [
            w for v, w in jaxlibs.items() if Version(partner.jaxlib) < v <= version or v == version
        ]
        own = {each.project: each for each in (*recent[-1:], wheel)}
        pins = partner.pins | {name: str(each.version) for name, each in own.items()}
        builds.append(
            replace(
                partner,
                version=pins["jax"],
                requires_python=f"=={PINNED_PYTHON}.*",
                pins=pins,
                min_jaxlib=minimum or partner.min_jaxlib,
                xla=None if "jaxlib" in own else partner.xla,
                accelerators=(
                    _accelerators(own["jaxlib"], wheels, table)
                    if "jaxlib" in own
                    else partner.accelerators
                ),
                sources={name: each.url for name, each in own.items()},
                variant=f"{wheel.project} wheel {version}",
                named=str(version),
            )
        )
    return ReleaseTable(builds, {})
