"""List what a fresh install of a pyproject.toml asks for, with uv or poetry. Nothing is built."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.dependency_groups import resolve_dependency_groups
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jaxrepro.envs.inventory import applies
from jaxrepro.envs.projects.formats.poetry_dependencies import (
    add_poetry_dependencies,
    entries_of,
    poetry_groups,
)
from jaxrepro.envs.projects.formats.requirements_file import read_requirements
from jaxrepro.envs.projects.listing import Listing, place_of, requirement
from jaxrepro.envs.projects.workspace import (
    default_groups,
    pyproject_in,
    tool_table,
    uv_table_in,
    workspace_members,
    workspace_of,
)
from jaxrepro.envs.releases.table import PINNED_PYTHON
from jaxrepro.programs.requirements import name_of
from jaxrepro.programs.uv_table import portable_table

_Table = dict[str, Any]
_UV_SETTINGS = (
    *("index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy"),
    *("prerelease", "constraint-dependencies", "override-dependencies"),
)


def _unfolded(texts: list[str], project: _Table, seen: frozenset[str]) -> Iterator[Requirement]:
    """Parse requirements, and replace one like mine[gpu] with the project's own extra."""
    extras = {canonicalize_name(k): v for k, v in project.get("optional-dependencies", {}).items()}
    for wanted in map(Requirement, texts):
        if name_of(wanted) != canonicalize_name(project.get("name", "-")):
            yield wanted
            continue
        for extra in sorted(set(map(canonicalize_name, wanted.extras)) - seen):
            for each in _unfolded(extras.get(extra, []), project, seen | {extra}):
                markers = (str(part.marker or "") for part in (wanted, each))
                each.marker = requirement(each.name, "", markers).marker
                yield each


def _uv_sources(file: _Table, folder: Path) -> dict[str, tuple[list[_Table], Path]]:
    """Give each package's sources, with the folder that their paths start from."""
    tables = [(tool_table(file, "uv"), folder)]
    if (
        (top := workspace_of(folder))
        and top != folder
        and folder in workspace_members(top).values()
    ):
        tables.insert(0, (uv_table_in(top), top))
    return {
        canonicalize_name(name): (stated if isinstance(stated, list) else [stated], start)
        for table, start in tables
        for name, stated in table.get("sources", {}).items()
    }


def _add_from_source(listing: Listing, wanted: Requirement, source: _Table, folder: Path) -> None:
    """Add a package from a source in [tool.uv.sources] that is not an index."""
    name, markers = name_of(wanted), [str(wanted.marker or "")]
    if not source.get("workspace"):
        place = place_of(
            source.get("git") or source.get("url") or source["path"],
            vcs="git" if "git" in source else "",
            revision=source.get("rev") or source.get("tag") or source.get("branch"),
            subdirectory=source.get("subdirectory"),
        )
        listing.add_place(name, place, folder, markers, wanted.extras)
    elif member := workspace_members(folder).get(name):
        listing.add_place(name, str(member), folder, markers)
    else:
        listing.left_out.append(f"{name} (a member of the workspace that is not here)")


def _add_with_sources(
    listing: Listing, wanted: Requirement, sources: list[_Table], folder: Path
) -> None:
    """Add a package from the first of its sources that holds here, or else from the index."""
    usable = (
        each
        for each in sources
        if "extra" not in each
        and applies(requirement(wanted.name, "", [each.get("marker")]), PINNED_PYTHON)
    )
    if (source := next(usable, None)) and "index" not in source:
        _add_from_source(listing, wanted, source, folder)
        return
    if source:
        tied = listing.settings.get("sources", {}) | {name_of(wanted): [{"index": source["index"]}]}
        indexes = _uv_settings({"index": uv_table_in(folder).get("index", [])}, folder)
        listing.add_settings({"sources": tied} | indexes)
    listing.add_requirement(wanted, folder)


def _uv_settings(table: _Table, folder: Path) -> _Table:
    kept = {key: table[key] for key in _UV_SETTINGS if key in table}
    return dict(json.loads(portable_table(kept, folder) or "{}"))


def _add_declared(listing: Listing, file: _Table, folder: Path, more: list[str]) -> None:
    """Add a project's dependencies, and `more` requirements that it states elsewhere."""
    project, poetry = file.get("project", {}), tool_table(file, "poetry")
    of_poetry = poetry.get("dependencies", {})
    if "dependencies" in project:
        # Beside [project], poetry's table only says where a package comes from.
        places = {"git", "path", "url", "source"}
        of_poetry = {n: s for n, s in of_poetry.items() if places & entries_of(s)[0].keys()}
    add_poetry_dependencies(listing, of_poetry, poetry, folder)
    sources, placed = _uv_sources(file, folder), set(map(canonicalize_name, of_poetry))
    for wanted in _unfolded([*project.get("dependencies", ()), *more], project, frozenset()):
        if name_of(wanted) not in placed or (not wanted.url and _is_listed(listing, wanted)):
            _add_with_sources(listing, wanted, *sources.get(name_of(wanted), ([], folder)))
    if "dependencies" in project.get("dynamic", ()) and not of_poetry:
        _add_dynamic(listing, file, folder)


def _is_listed(listing: Listing, wanted: Requirement) -> bool:
    """Whether the package already comes from an index, so that its range still counts."""
    return any(name_of(each) == name_of(wanted) and not each.url for each in listing.requirements)


def _add_dynamic(listing: Listing, file: _Table, folder: Path) -> None:
    """Add dependencies that setuptools reads from files. Any others only a build can tell."""
    named = tool_table(file, "setuptools").get("dynamic", {}).get("dependencies", {}).get("file")
    if not named:
        listing.left_out.append(f"what {folder.name} depends on (only a build can tell)")
    for name in [named] if isinstance(named, str) else named or ():
        listing.requirements += read_requirements(folder / name).requirements


def from_pyproject(file: _Table, folder: Path) -> Listing:
    """List the dependencies and the default groups, and those of each local dependency."""
    listing, folder, uv = Listing(), folder.resolve(), tool_table(file, "uv")
    groups, poetry = file.get("dependency-groups", {}), tool_table(file, "poetry")
    chosen = default_groups(file, dict.fromkeys((*groups, "dev")))
    more = [*resolve_dependency_groups(groups, *(name for name in chosen if name in groups))]
    more += uv.get("dev-dependencies", ()) if "dev" in chosen else ()
    listing.add_settings(_uv_settings(uv, folder))
    _add_declared(listing, file, folder, more)
    for stated in poetry_groups(poetry, with_optional=False).values():
        add_poetry_dependencies(listing, stated, poetry, folder)
    python, seen = file.get("project", {}).get("requires-python", listing.python), {folder}
    while local := next((each for each in listing.projects if each not in seen), None):
        seen.add(local)
        _add_declared(listing, pyproject_in(local), local, [])
    listing.projects = [each for each in dict.fromkeys(listing.projects) if each != folder]
    listing.python = python
    return listing
