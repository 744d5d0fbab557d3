"""Find the project that a program lies in, and read what it declares. Nothing is built."""

import json
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jaxrepro.corpus.source import MAX_SCRIPT, read_bytes, saved_text
from jaxrepro.corpus.targets import Target
from jaxrepro.corpus.uv_table import portable_table
from jaxrepro.environments.project import needed_by
from jaxrepro.environments.resolve import with_more
from jaxrepro.errors import UsageError
from jaxrepro.releases.table import PINNED_PYTHON
from jaxrepro.setups.listing import Listing
from jaxrepro.setups.lock_files import read_listing
from jaxrepro.setups.requirements_file import read_requirements

LOCKS = ("uv.lock", "poetry.lock", "pylock.toml")
_MARKS = ("pyproject.toml", "setup.py", "requirements.txt")


@dataclass
class ProjectFiles:
    root: Path
    can_be_built: bool = False
    requirements: list[str] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)  # its extras too
    local: dict[str, Path] = field(default_factory=dict)  # dependencies that are folders
    uv_table: str = ""

    @property
    def lock(self) -> Path | None:
        return next(filter(os.path.isfile, map(self.root.joinpath, LOCKS)), None)

    def locked(self, say: Callable[[str], None]) -> Listing:
        try:
            return read_listing(self.lock) if self.lock else Listing()
        except UsageError as error:
            say(f"The project's lock file is not used. {error.cause}")
            return Listing()


def home_folder_of(target: Target) -> Path:
    """Where its imports are looked for first."""
    return target.path.resolve().parent if target.path else Path.cwd()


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


def _toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(saved_text(read_bytes(path, MAX_SCRIPT))) if path.is_file() else {}


def _workspace_members(root: Path) -> dict[str, Path]:
    for folder in (root, *root.parents):
        table = _toml(folder / "pyproject.toml").get("tool", {}).get("uv", {})
        if "workspace" in table:
            patterns = table["workspace"].get("members", ())
            members = [folder, *(each for pattern in patterns for each in folder.glob(pattern))]
            named = ((_toml(each / "pyproject.toml").get("project", {}), each) for each in members)
            return {canonicalize_name(p["name"]): each for p, each in named if "name" in p}
    return {}


def _read_uv_table(found: ProjectFiles, table: dict[str, Any]) -> None:
    """A dependency that is a folder is carried as a project, since uv would build it in place."""
    sources = {}
    for name, source in table.get("sources", {}).items():
        first = source[0] if isinstance(source, list) else source
        if first.get("workspace"):
            folder = _workspace_members(found.root).get(canonicalize_name(name))
        else:
            folder = (found.root / first["path"]).resolve() if "path" in first else None
        if folder and folder.is_dir():
            found.local[canonicalize_name(name)] = folder
        elif not first.get("workspace"):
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


def _read_files(found: ProjectFiles) -> None:
    _read_pyproject(found, _toml(found.root / "pyproject.toml"))
    if not found.requirements and (file := found.root / "requirements.txt").is_file():
        listing = read_requirements(file)
        found.requirements = list(needed_by("", listing.requirements, set(), PINNED_PYTHON))
        settings = with_more(json.loads(found.uv_table or "{}"), listing.settings)
        found.uv_table = json.dumps(settings, sort_keys=True) if settings else ""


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
