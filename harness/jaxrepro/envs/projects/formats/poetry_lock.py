"""Read poetry.lock, as poetry 1 and poetry 2 write it."""

import re
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from jaxrepro.envs.projects.formats.poetry_dependencies import choices_in, entries_of, pythons_in
from jaxrepro.envs.projects.listing import Listing, place_of, requirement

_Table = dict[str, Any]
_TEST_FOR_AN_EXTRA = re.compile(r"""\bextra\s*==\s*["'][^"']*["']""")


def _marker_of(package: _Table, packages: list[_Table]) -> str | None:
    """Give the marker under which poetry would install the package.

    Before poetry 2, only the packages that depend on it say when it is needed.
    """
    if (own := package.get("markers")) is not None:
        return own if isinstance(own, str) else own.get("main") or next(iter(own.values()))
    name = canonicalize_name(package["name"])
    needs = [
        need
        for other in packages
        for needed, stated in other.get("dependencies", {}).items()
        if canonicalize_name(needed) == name
        for need in entries_of(stated)
    ]
    if sum(canonicalize_name(other["name"]) == name for other in packages) > 1:
        needs = [need for need in needs if _allows(need, package["version"])]
    # A lock has the dependencies of only those extras that something asks for.
    markers = [_TEST_FOR_AN_EXTRA.sub("os_name != ''", need.get("markers", "")) for need in needs]
    return " or ".join(f"({marker})" for marker in markers) if all(markers) else None


def _allows(need: _Table, version: str) -> bool:
    return any(each.contains(version, True) for each in choices_in(need.get("version", "*")))


def from_poetry_lock(lock: _Table, folder: Path) -> Listing:
    listing = Listing(python=pythons_in(lock["metadata"].get("python-versions", "*")))
    for package in lock["package"]:
        source, marker = package.get("source", {}), _marker_of(package, lock["package"])
        if source.get("type") not in ("git", "directory", "file", "url"):
            listing.add_index(source.get("url"), folder)
            chosen = listing.others if package.get("optional") else listing.requirements
            chosen.append(requirement(package["name"], f"=={package['version']}", [marker]))
        elif not package.get("optional"):
            is_git = source["type"] == "git"
            place = place_of(
                source["url"],
                vcs="git" if is_git else "",
                revision=source.get("resolved_reference", source.get("reference"))
                if is_git
                else "",
                subdirectory=source.get("subdirectory"),
            )
            listing.add_place(package["name"], place, folder, [marker])
    return listing
