"""What an environment holds, read from its packages' own metadata."""

import contextlib
import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from packaging.direct_url import DirectUrl, DirectUrlValidationError
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from jaxrepro.envs.accelerators import accelerator_in
from jaxrepro.envs.environment import Environment
from jaxrepro.envs.spec import moves_with_jax
from jaxrepro.programs.accelerators import platform_of
from jaxrepro.programs.known_packages import KNOWN_ON_PYPI
from jaxrepro.programs.requirements import name_of
from jaxrepro.system.accelerators import has_device

if TYPE_CHECKING:
    from importlib.metadata import Distribution

_FIRST_PART = re.compile(r"^\"?(\w+)(?:/|\.py,|\.[\w.-]*so,)", re.MULTILINE)
_MARKS = ("setup.py", "pyproject.toml")
_BROKEN_METADATA = ValueError, LookupError, TypeError, AttributeError, DirectUrlValidationError


def applies(requirement: Requirement, python: str, extras: Iterable[str] = ()) -> bool:
    """Whether the requirement's marker holds on this machine, with that version of Python."""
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
    is_on_an_index: bool = True  # under this name, as far as is known

    @property
    def can_be_installed(self) -> bool:
        """Whether `pin` gives this package, and not perhaps a stranger's of the same name."""
        return not self.folder and (self.is_on_an_index or bool(self.source))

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


def _developed_in(found: "Distribution") -> Path | None:
    """The project that `setup.py develop` linked to. Its egg-info lies among its sources."""
    home = Path(str(found.locate_file("")))
    if found.read_text("METADATA") or home.name.endswith(("-packages", ".egg")):
        return None
    roots = (each for each in (home, home.parent) for mark in _MARKS if (each / mark).is_file())
    return next(roots, None)


def _address_of(origin: DirectUrl) -> str:
    vcs = origin.vcs_info
    url = f"{vcs.vcs}+{origin.url}@{vcs.commit_id}" if vcs else origin.url
    return f"{url}#subdirectory={origin.subdirectory}" if origin.subdirectory else url


def _package(found: "Distribution") -> Package:
    facts, noted = found.metadata, found.read_text("direct_url.json")
    origin = DirectUrl.from_dict(json.loads(noted)) if noted else None
    url = _address_of(origin) if origin else None
    if linked := None if url else _developed_in(found):
        url = linked.absolute().as_uri()
    name = str(canonicalize_name(facts["Name"]))
    by_conda = (found.read_text("INSTALLER") or "").strip() == "conda"
    # Only in a dist-info folder does an installer note that it used no index.
    came_from_an_index = not (url or by_conda) and bool(found.read_text("METADATA"))
    programs = (point.name for point in found.entry_points if point.group == "console_scripts")
    modules = _FIRST_PART.findall(found.read_text("RECORD") or "")
    modules += (found.read_text("top_level.txt") or "").split()
    python = ""
    with contextlib.suppress(InvalidSpecifier):  # old packages say things like >=3.6.*
        python = str(SpecifierSet((facts.get_all("Requires-Python") or [""])[0]))
    return Package(
        name=name,
        version=str(Version(facts["Version"])),
        stated=tuple(_requirements(found.requires or ())),
        requires_python=python,
        provides=frozenset({*modules, *programs} - {"__pycache__"}),
        url=url,
        is_editable=bool(linked or (origin and origin.dir_info and origin.dir_info.editable)),
        is_native="-none-any" not in (found.read_text("WHEEL") or "-none-any"),
        by_conda=by_conda,
        is_on_an_index=came_from_an_index or name in KNOWN_ON_PYPI or moves_with_jax(name),
    )


def _with_public_dependencies(packages: dict[str, Package]) -> dict[str, Package]:
    """What a well-known package requires is on the index too, under the name that it gives."""
    public = set[str]()
    pending = [n for n, each in packages.items() if n in KNOWN_ON_PYPI and not each.folder]
    while pending:
        if (name := pending.pop()) in packages and name not in public:
            public.add(name)
            pending += map(name_of, packages[name].stated)
    return packages | {name: replace(packages[name], is_on_an_index=True) for name in public}


@dataclass(frozen=True)
class Inventory:
    python: str  # like 3.12
    packages: dict[str, Package]
    accelerator: str = ""  # the build of its jax, if this machine can use that

    @classmethod
    def of(cls, environment: Environment) -> Self:
        from importlib import metadata  # slow to import

        packages: dict[str, Package] = {}
        for found in metadata.distributions(path=list(map(str, environment.search_path))):
            with contextlib.suppress(*_BROKEN_METADATA):
                package = _package(found)  # what a broken install left behind is no package
                packages.setdefault(package.name, package)
        build = accelerator_in(environment)
        usable = build if has_device(platform_of(build)) else ""
        return cls(environment.python_minor, _with_public_dependencies(packages), usable)

    def providers_of(self, modules: Iterable[str]) -> set[str]:
        wanted = set(modules)
        return {name for name, package in self.packages.items() if package.provides & wanted}

    def needs(self, names: Iterable[str]) -> dict[str, list[Requirement]]:
        """Give these packages and all that they depend on, each with its requirements here."""
        extras, found = dict[str, set[str]](), dict[str, list[Requirement]]()
        pending = [(name, set[str]()) for name in names]
        while pending:
            name, asked = pending.pop()
            if name == "jax" and self.accelerator:  # nothing records the extras that were asked for
                asked = asked | {self.accelerator, f"{self.accelerator}_pip"}
            if name in self.packages and not (name in extras and asked <= extras[name]):
                extras[name] = asked = asked | extras.get(name, set())
                stated = self.packages[name].stated
                found[name] = [each for each in stated if applies(each, self.python, asked)]
                pending += [(name_of(each), each.extras) for each in found[name]]
        return found
