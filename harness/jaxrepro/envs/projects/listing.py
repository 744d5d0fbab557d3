"""What a requirements file, a lock file or another list of packages asks for."""

import os
import re
import urllib.parse
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement

from jaxrepro.envs.inventory import applies, path_in
from jaxrepro.envs.releases.table import PINNED_PYTHON
from jaxrepro.envs.resolve import Settings, with_more
from jaxrepro.programs.requirements import name_of, version_in
from jaxrepro.system.processes.indexes import PYPI

_NAMES_OF_PYPI = (PYPI, "https://pypi.python.org/simple")
_SCP_ADDRESS = re.compile(r"^git\+([\w.-]+@[\w.-]+):/?")  # git+git@host:owner/name
_SUBDIRECTORY = re.compile(r"[#&]subdirectory=([^&]*)")


def requirement(
    name: str, rule: str = "", markers: Iterable[str | None] = (), extras: Iterable[str] = ()
) -> Requirement:
    """Put a requirement together. It applies where all the markers hold."""
    wanted = Requirement(f"{name}[{','.join(extras)}]{rule}")
    if stated := [f"({marker})" for marker in markers if marker]:
        wanted.marker = Marker(" and ".join(stated))
    return wanted


def place_of(
    address: str, *, vcs: str = "", revision: str | None = None, subdirectory: str | None = None
) -> str:
    """Write a repository, an archive or a folder as pip takes it."""
    if vcs and not address.startswith(f"{vcs}+"):
        address = f"{vcs}+{address}"
    if revision and not address.endswith(f"@{revision}"):
        address += f"@{revision}"
    return f"{address}#subdirectory={subdirectory}" if subdirectory else address


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def is_a_project(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("pyproject.toml", "setup.py"))


def local_path(place: str, folder: Path) -> Path | None:
    """Give the file or the project's folder that a place names. A remote place has none."""
    if "://" in place:
        path = path_in(place)
    else:
        written = re.split(r"#(?:egg|subdirectory)=", place.removeprefix("file:"))[0]
        path = folder.absolute() / os.path.expanduser(written)
    inner = _SUBDIRECTORY.search(place)
    return path / urllib.parse.unquote(inner[1]) if path and inner and os.path.isdir(path) else path


@dataclass
class Listing:
    requirements: list[Requirement] = field(default_factory=list)
    others: list[Requirement] = field(default_factory=list)  # versions to use if they are needed
    projects: list[Path] = field(default_factory=list)
    settings: Settings = field(default_factory=dict)
    python: str = ""  # a version specifier
    left_out: list[str] = field(default_factory=list)  # each with why
    unnamed: list[str] = field(default_factory=list)  # URLs that do not say which package they hold

    @property
    def versions(self) -> dict[str, str]:
        pins = ((name_of(pin), version_in(pin)) for pin in (*self.others, *self.requirements))
        return {name: version for name, version in pins if version}

    def add_settings(self, more: Settings) -> None:
        self.settings = with_more(self.settings, more)

    def add_index(self, place: str | None, folder: Path) -> None:
        """Add an index, or a folder of wheels, in which pinned versions may be found."""
        if place and "://" not in place:
            self.add_settings({"find-links": [str(folder.absolute() / place)]})
        elif place and place.rstrip("/") not in _NAMES_OF_PYPI:
            self.add_settings({"index": [{"url": place}], "index-strategy": "unsafe-best-match"})

    def add_requirement(self, wanted: Requirement, folder: Path) -> None:
        """Add a requirement. If its URL is a local folder, uv must not build it in place."""
        if wanted.url:
            marker = str(wanted.marker or "")
            self.add_place(wanted.name, wanted.url, folder, [marker], wanted.extras)
        else:
            self.requirements.append(wanted)

    def add_place(
        self,
        name: str | None,
        place: str,
        folder: Path,
        markers: Iterable[str | None] = (),
        extras: Iterable[str] = (),
    ) -> None:
        """Add a package that comes from a URL, or from a path that is relative to the folder."""
        place = _SCP_ADDRESS.sub(r"git+ssh://\1/", place)
        wanted, path = (
            requirement(name or "unnamed", "", markers, extras),
            local_path(place, folder),
        )
        if name and (path is None or os.path.isfile(path)):
            inner = _SUBDIRECTORY.search(place)
            wanted.url = place_of(path.as_uri(), subdirectory=inner and inner[1]) if path else place
            self.requirements.append(Requirement(str(wanted)))
        elif not applies(wanted, PINNED_PYTHON):
            return
        elif path is None:
            self.unnamed.append(place)
        elif is_a_project(path):
            self.projects.append(path.resolve())
        else:
            is_condas = any(mark in place for mark in ("conda-bld", "croot", "feedstock_root"))
            why = "a conda build" if is_condas else "a local path that is not here"
            self.left_out.append(f"{name or place} ({why})")
