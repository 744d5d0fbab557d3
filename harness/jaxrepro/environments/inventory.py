"""What an environment holds, read from its packages' own metadata."""

import contextlib
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from jaxrepro.environments.environment import Environment
from jaxrepro.requirements import name_of

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_FIRST_PART = re.compile(r"^\"?(\w+)(?:/|\.py,|\.[\w.-]*so,)", re.MULTILINE)


def applies(requirement: Requirement, python: str, extras: Iterable[str] = ()) -> bool:
    """On this machine, with that version of Python."""
    full = python if python.count(".") > 1 else f"{python}.9"
    facts = {"python_full_version": full, "python_version": full.rpartition(".")[0]}
    marker = requirement.marker
    return not marker or any(marker.evaluate(facts | {"extra": each}) for each in ("", *extras))


def path_in(url: str) -> Path | None:
    parts = urllib.parse.urlsplit(url)
    return Path(urllib.parse.unquote(parts.path)) if parts.scheme == "file" else None


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    stated: tuple[Requirement, ...] = ()
    requires_python: str = ""
    provides: frozenset[str] = frozenset()  # top-level modules, and programs
    url: str | None = None  # if it did not come from an index
    is_editable: bool = False
    is_native: bool = False
    by_conda: bool = False

    @property
    def folder(self) -> Path | None:
        """That of a local project."""
        path = path_in(self.url or "")
        return path if path and not self.by_conda and path.is_dir() else None

    @property
    def source(self) -> str | None:
        """The URL from which it can be installed again."""
        path = path_in(self.url or "")
        return None if path and (self.by_conda or not path.is_file()) else self.url

    @property
    def pin(self) -> str:
        return f"{self.name} @ {self.source}" if self.source else f"{self.name}=={self.version}"


def _requirements(texts: Iterable[str]) -> Iterator[Requirement]:
    for text in texts:
        with contextlib.suppress(InvalidRequirement):
            yield Requirement(text)


def _package(found: "Distribution") -> Package:
    facts, origin = found.metadata, json.loads(found.read_text("direct_url.json") or "{}")
    url = origin.get("url")
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if url and "subdirectory" in origin:
        url += f"#subdirectory={origin['subdirectory']}"
    programs = (point.name for point in found.entry_points if point.group == "console_scripts")
    modules = _FIRST_PART.findall(found.read_text("RECORD") or "")
    modules += (found.read_text("top_level.txt") or "").split()
    python = ""
    with contextlib.suppress(InvalidSpecifier):  # old packages say things like >=3.6.*
        python = str(SpecifierSet((facts.get_all("Requires-Python") or [""])[0]))
    return Package(
        name=str(canonicalize_name(facts["Name"])),
        version=str(Version(facts["Version"])),
        stated=tuple(_requirements(found.requires or ())),
        requires_python=python,
        provides=frozenset({*modules, *programs} - {"__pycache__"}),
        url=url,
        is_editable=origin.get("dir_info", {}).get("editable", False),
        is_native="-none-any" not in (found.read_text("WHEEL") or "-none-any"),
        by_conda=(found.read_text("INSTALLER") or "").strip() == "conda",
    )


@dataclass(frozen=True)
class Inventory:
    python: str  # like 3.12
    packages: dict[str, Package]

    @classmethod
    def of(cls, environment: Environment) -> Self:
        from importlib import metadata  # slow to import

        packages: dict[str, Package] = {}
        for found in metadata.distributions(path=list(map(str, environment.search_path))):
            with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
                package = _package(found)  # what a broken install left behind is no package
                packages.setdefault(package.name, package)
        return cls(environment.python_minor, packages)

    def providers_of(self, modules: Iterable[str]) -> set[str]:
        wanted = set(modules)
        return {name for name, package in self.packages.items() if package.provides & wanted}

    def needs(self, names: Iterable[str]) -> dict[str, list[Requirement]]:
        """These and all that they depend on, each with the requirements that hold for it here."""
        extras, found = dict[str, set[str]](), dict[str, list[Requirement]]()
        pending = [(name, set[str]()) for name in names]
        while pending:
            name, asked = pending.pop()
            if name in self.packages and not (name in extras and asked <= extras[name]):
                extras[name] = asked = asked | extras.get(name, set())
                stated = self.packages[name].stated
                found[name] = [each for each in stated if applies(each, self.python, asked)]
                pending += [(name_of(each), each.extras) for each in found[name]]
        return found
