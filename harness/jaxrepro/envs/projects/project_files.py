"""Find the project that a program lies in, and read what it declares. Nothing is built."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jaxrepro.envs.project import needed_by
from jaxrepro.envs.projects.formats.poetry_dependencies import (
    add_poetry_dependencies,
    poetry_groups,
)
from jaxrepro.envs.projects.formats.requirements_file import read_requirements
from jaxrepro.envs.projects.listing import Listing
from jaxrepro.envs.projects.lock_files import read_listing
from jaxrepro.envs.projects.unnamed_urls import with_urls_named
from jaxrepro.envs.projects.workspace import (
    pyproject_in,
    tool_table,
    uv_table_in,
    workspace_members,
    workspace_of,
)
from jaxrepro.envs.pythons import find_python
from jaxrepro.envs.releases.table import PINNED_PYTHON
from jaxrepro.envs.resolve import Resolver, with_more
from jaxrepro.programs.requirements import name_of
from jaxrepro.programs.targets import Target
from jaxrepro.programs.uv_table import portable_table
from jaxrepro.system.errors import UsageError

LOCKS = ("uv.lock", "poetry.lock", "pylock.toml", "Pipfile.lock")
_MARKS = ("pyproject.toml", "setup.py", "requirements.txt")


@dataclass
class ProjectFiles:
    root: Path
    can_be_built: bool = False
    requirements: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)  # its extras too
    local: dict[str, Path] = field(default_factory=dict)  # dependencies that are folders
    absent: set[str] = field(default_factory=set)  # those whose folders are not there
    uv_table: str = ""
    unnamed: list[str] = field(default_factory=list)  # URLs that do not say which package they hold

    @property
    def lock(self) -> Path | None:
        return next(filter(os.path.isfile, map(self.root.joinpath, LOCKS)), None)

    def add_sources_of(self, other: "ProjectFiles") -> None:
        """Learn where a local dependency gets its own dependencies from. Our sources come first."""
        self.local, self.absent = other.local | self.local, other.absent | self.absent
        ours, theirs = (json.loads(each.uv_table or "{}") for each in (self, other))
        if sources := theirs.get("sources"):
            taken = {index.get("name") for index in ours.get("index", ())}
            named = [each for each in theirs.get("index", ()) if each.get("name") not in taken]
            more = {"sources": sources | ours.get("sources", {}), "index": named}
            self.uv_table = json.dumps(with_more(ours, more), sort_keys=True)

    def name_urls(self, say: Callable[[str], None]) -> None:
        """Turn the bare URLs into requirements, which takes fetching them."""
        if self.unnamed:
            resolver = Resolver(find_python(""), json.loads(self.uv_table or "{}"))
            named = with_urls_named(Listing(unnamed=self.unnamed), resolver)
            self.requirements += map(str, named.requirements)
            self.unnamed = []
            for each in named.left_out:
                say(f"Left out of the project's requirements: {each}.")

    def locked(self, say: Callable[[str], None]) -> Listing:
        try:
            return read_listing(self.lock, self.root) if self.lock else Listing()
        except UsageError as error:
            say(f"The project's lock file is not used. {error.cause}")
            return Listing()


def home_folder_of(target: Target) -> Path:
    """Give the folder in which the program's imports are looked for first."""
    return target.path.resolve().parent if target.path else target.folder or Path.cwd()


def project_root(target: Target) -> Path | None:
    """The nearest, within the repository and below the user's home."""
    for folder in (home := home_folder_of(target), *home.parents):
        if folder != home and folder in (Path.home(), Path("/")):
            break
        if any(os.path.isfile(folder / mark) for mark in _MARKS):
            return folder
        if os.path.exists(folder / ".git"):
            break
    return None


def _name_of_project(folder: Path) -> str:
    file = pyproject_in(folder)
    stated = tool_table(file, "poetry") | file.get("project", {})
    return canonicalize_name(stated.get("name", folder.name))


def _read_uv_table(found: ProjectFiles, table: dict[str, Any]) -> None:
    """Take in the project's [tool.uv] table.

    A dependency that is a folder is carried as a project, since uv would build it in place.
    """
    sources = {}
    for name, source in table.get("sources", {}).items():
        first = source[0] if isinstance(source, list) else source
        if first.get("workspace"):
            folder = workspace_members(found.root).get(canonicalize_name(name))
        else:
            folder = (found.root / first["path"]).resolve() if "path" in first else None
        if folder and folder.is_dir():
            found.local[canonicalize_name(name)] = folder
        elif first.get("workspace"):
            found.absent.add(canonicalize_name(name))
        else:
            each = source if isinstance(source, list) else [source]
            # These belong to extras and groups, which the release's environment does not have.
            sources[name] = [s for s in each if not s.keys() & {"extra", "group"}]
    wanted = ("index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy")
    kept = {key: table[key] for key in (*wanted, "prerelease") if key in table}
    for key in ("constraint-dependencies", "override-dependencies"):
        kept[key] = [t for t in table.get(key, ()) if Requirement(t).name not in ("jax", "jaxlib")]
    found.uv_table = portable_table(
        kept | {"sources": {n: s for n, s in sources.items() if s}}, found.root
    )


def _read_pyproject(found: ProjectFiles, file: dict[str, Any]) -> None:
    project, table = file.get("project", {}), file.get("tool", {}).get("uv", {})
    name, extras = (
        canonicalize_name(project.get("name", "-")),
        project.get("optional-dependencies", {}),
    )
    groups = file.get("dependency-groups", {})

    def unfolded(texts: Any) -> list[str]:
        return list(needed_by(name, list(map(Requirement, texts)), set(), PINNED_PYTHON))

    found.can_be_built |= table.get("package", "build-system" in file)
    found.requirements = unfolded(project.get("dependencies", ()))
    found.groups = {group: unfolded(texts) for group, texts in extras.items()}
    found.groups |= {group: unfolded(resolve_dependency_groups(groups, group)) for group in groups}
    found.groups["dev"] = found.groups.get("dev", []) + unfolded(table.get("dev-dependencies", ()))
    _read_uv_table(found, table)


def _taken_in(found: ProjectFiles, listing: Listing) -> list[str]:
    """Take in a list's folders and indexes, and give its requirements."""
    found.local |= {_name_of_project(f): f for f in listing.projects if f != found.root}
    found.unnamed += listing.unnamed
    settings = json.loads(found.uv_table or "{}")
    sources = settings.get("sources", {}) | listing.settings.get("sources", {})
    settings = with_more(settings, listing.settings | ({"sources": sources} if sources else {}))
    found.uv_table = json.dumps(settings, sort_keys=True) if settings else ""
    return list(needed_by("", listing.requirements, set(), PINNED_PYTHON))


def _read_poetry_table(found: ProjectFiles, poetry: dict[str, Any]) -> None:
    def requirements_in(stated: dict[str, Any]) -> list[str]:
        add_poetry_dependencies(listing := Listing(), stated, poetry, found.root)
        found.absent |= {canonicalize_name(each.split()[0]) for each in listing.left_out}
        return _taken_in(found, listing) + list(map(_name_of_project, listing.projects))

    of_poetry = requirements_in(poetry.get("dependencies", {}))
    # Beside [project], poetry's table only says where a package comes from.
    urls = {name_of(text): text for text in of_poetry if Requirement(text).url}
    found.requirements = [urls.get(name_of(text), text) for text in found.requirements] or of_poetry
    for group, stated in poetry_groups(poetry, with_optional=True).items():
        found.groups[group] = found.groups.get(group, []) + requirements_in(stated)


def _read_files(found: ProjectFiles) -> None:
    _read_pyproject(found, pyproject := pyproject_in(found.root))
    _read_poetry_table(found, tool_table(pyproject, "poetry"))
    if not found.requirements and (file := found.root / "requirements.txt").is_file():
        found.requirements = _taken_in(found, read_requirements(file))
    top = workspace_of(found.root)
    if top and top != found.root and found.root in workspace_members(top).values():
        _read_uv_table(workspace := ProjectFiles(top), uv_table_in(top))
        found.add_sources_of(workspace)  # they hold for each member


def read_project(root: Path, say: Callable[[str], None]) -> ProjectFiles:
    """Nobody named these files, so one that is broken does not stop the run."""
    found = ProjectFiles(root, (root / "setup.py").is_file())
    try:
        _read_files(found)
    except UsageError as error:
        say(f"Not all of the project's files are used. {error.cause}")
    except (ValueError, LookupError, TypeError, AttributeError, ExceptionGroup) as error:
        why = str(error).partition("\n")[0]
        say(f"Not all of {root / 'pyproject.toml'} is used, since it cannot be read: {why}.")
    return found
