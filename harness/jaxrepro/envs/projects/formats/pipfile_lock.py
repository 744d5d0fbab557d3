"""Read pipenv's Pipfile.lock."""

import os
from pathlib import Path
from typing import Any

from packaging.markers import default_environment

from jaxrepro.envs.projects.listing import Listing, place_of, requirement

_VERSION_CONTROL = ("git", "hg", "svn", "bzr")


def _add_entry(listing: Listing, name: str, entry: dict[str, Any], folder: Path) -> None:
    # A marker may also be a key of its own, like "sys_platform": "== 'win32'".
    markers = [f"{key} {entry[key]}" for key in default_environment() if key in entry]
    markers.append(entry.get("markers", ""))
    vcs, extras = (
        next((key for key in _VERSION_CONTROL if key in entry), ""),
        entry.get("extras", ()),
    )
    if address := entry.get(vcs) or entry.get("file") or entry.get("path"):
        place = place_of(
            os.path.expandvars(address),
            vcs=vcs,
            revision=entry.get("ref"),
            subdirectory=entry.get("subdirectory"),
        )
        listing.add_place(name, place, folder, markers, extras)
    else:
        rule = entry.get("version", "*")
        listing.requirements.append(requirement(name, "" if rule == "*" else rule, markers, extras))


def from_pipfile_lock(lock: dict[str, Any], folder: Path) -> Listing:
    """List what `pipenv sync` installs. The other categories only give versions."""
    listing, unused, meta = Listing(), Listing(), lock.get("_meta", {})
    for source in meta.get("sources", ()):
        listing.add_index(os.path.expandvars(source["url"]), folder)
    for name, entry in lock["default"].items():
        _add_entry(listing, name, entry, folder)
    for category in sorted(lock.keys() - {"_meta", "default"}):
        for name, entry in lock[category].items():
            _add_entry(unused, name, entry, folder)
    listing.others = [requirement(name, f"=={each}") for name, each in unused.versions.items()]
    requires = meta.get("requires", {})
    if python := requires.get("python_full_version") or requires.get("python_version"):
        listing.python = f"=={'.'.join(python.split('.')[:2])}.*"
    return listing
