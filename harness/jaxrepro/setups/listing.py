"""What a requirements file or a lock file asks for."""

from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement

from jaxrepro.environments.inventory import path_in
from jaxrepro.environments.resolve import Settings, with_more
from jaxrepro.requirements import name_of, version_in


@dataclass
class Listing:
    requirements: list[Requirement] = field(default_factory=list)
    others: list[Requirement] = field(default_factory=list)  # versions to use if they are needed
    projects: list[Path] = field(default_factory=list)
    settings: Settings = field(default_factory=dict)
    python: str = ""  # a version specifier
    left_out: list[str] = field(default_factory=list)  # each with why

    @property
    def versions(self) -> dict[str, str]:
        pins = ((name_of(pin), version_in(pin)) for pin in (*self.others, *self.requirements))
        return {name: version for name, version in pins if version}

    def add_settings(self, more: Settings) -> None:
        self.settings = with_more(self.settings, more)

    def add_place(self, name: str | None, place: str, folder: Path) -> None:
        """A package that comes from a URL, or from a path that is relative to the folder."""
        path = path_in(place) if "://" in place else folder.absolute() / place
        if path and any((path / each).is_file() for each in ("pyproject.toml", "setup.py")):
            self.projects.append(path.resolve())
        elif name and (path is None or path.is_file()):
            self.requirements.append(Requirement(f"{name} @ {path.as_uri() if path else place}"))
        else:
            is_condas = any(mark in place for mark in ("conda-bld", "croot", "feedstock_root"))
            why = "a conda build" if is_condas else "a local path that is not here"
            self.left_out.append(f"{name or place} ({why if path else 'a URL with no name'})")
