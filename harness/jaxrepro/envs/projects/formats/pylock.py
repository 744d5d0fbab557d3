"""Read pylock.toml, the lock file of PEP 751."""

import re
from pathlib import Path
from typing import Any

from packaging.pylock import Package, PackageSdist, PackageWheel, Pylock
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import parse_sdist_filename, parse_wheel_filename

from jaxrepro.envs.inventory import path_in
from jaxrepro.envs.projects.listing import Listing, place_of, requirement
from jaxrepro.envs.pythons import PREFERENCE

_PYPIS_FILES = "https://files.pythonhosted.org/"
_TEST_FOR_A_GROUP = re.compile(r"[\"']([\w.-]+)[\"'] +(not +)?in +(extras|dependency_groups)")


def _marker_of(package: Package, lock: Pylock) -> str:
    """Give the package's marker, with each test for a group or an extra already answered."""

    def decided(test: re.Match[str]) -> str:
        is_in = test[3] != "extras" and test[1] in (lock.default_groups or ())
        return f"os_name {'!=' if is_in != bool(test[2]) else '=='} ''"

    return _TEST_FOR_A_GROUP.sub(decided, str(package.marker or ""))


def _direct_place(package: Package, folder: Path) -> str | None:
    if vcs := package.vcs:
        address = vcs.url or (folder / str(vcs.path)).resolve().as_uri()
        return place_of(
            address, vcs=vcs.type, revision=vcs.commit_id, subdirectory=vcs.subdirectory
        )
    if archive := package.archive:
        return place_of(str(archive.path or archive.url), subdirectory=archive.subdirectory)
    if directory := package.directory:
        return place_of(directory.path, subdirectory=directory.subdirectory)
    return None


def _version_of(package: Package) -> str:
    if package.version:
        return str(package.version)
    if package.wheels:
        return str(parse_wheel_filename(package.wheels[0].filename)[1])
    assert package.sdist
    return str(parse_sdist_filename(package.sdist.filename)[1])


def _url_for(package: Package, minor: str) -> str | None:
    """Choose the file that this machine would install with that version of Python."""
    python, digits = tuple(map(int, minor.split("."))), minor.replace(".", "")
    wheels = {tag: w for w in package.wheels or () for tag in parse_wheel_filename(w.filename)[3]}
    tags = (*cpython_tags(python, [f"cp{digits}"]), *compatible_tags(python, f"cp{digits}"))
    file = next((wheels[tag] for tag in tags if tag in wheels), package.sdist)
    return file.url if file else None


def _add_by_url(listing: Listing, package: Package, marker: str, folder: Path) -> None:
    """Add a package that is on no index. By its name, it could be a stranger's."""
    minors: dict[str, list[str]] = {}
    for minor in PREFERENCE:
        if url := _url_for(package, minor):
            minors.setdefault(url, []).append(f"python_version == '{minor}'")
    for url, tests in minors.items():
        python = " or ".join(tests) if len(tests) < len(PREFERENCE) else ""
        listing.add_place(package.name, url, folder, [marker, python])
    if not minors:
        listing.left_out.append(f"{package.name} (no wheel for this machine)")


def _add_from_files(listing: Listing, package: Package, marker: str, folder: Path) -> None:
    pin = requirement(package.name, f"=={_version_of(package)}", [marker])
    files: list[PackageWheel | PackageSdist] = [*(package.wheels or ())]
    files += [package.sdist] if package.sdist else []
    local = [Path(path) for file in files if (path := file.path or path_in(str(file.url)))]
    if local or package.index or any(str(file.url).startswith(_PYPIS_FILES) for file in files):
        for place in (package.index, *(str(path.parent) for path in local)):
            listing.add_index(place, folder)
        listing.requirements.append(pin)
    else:
        _add_by_url(listing, package, marker, folder)
        listing.others.append(pin)


def from_pylock(file: dict[str, Any], folder: Path) -> Listing:
    """List what a pylock installs by default.

    `Pylock.select` would need the Python, which is chosen only later, by what is listed.
    """
    if (version := str(file["lock-version"])).partition(".")[0] != "1":
        raise ValueError(f"its lock-version is {version}, and only version 1 is known")
    lock = Pylock.from_dict(file)
    listing = Listing(python=str(lock.requires_python or ""))
    for package in lock.packages:
        marker = _marker_of(package, lock)
        if place := _direct_place(package, folder):
            listing.add_place(package.name, place, folder, [marker])
        else:
            _add_from_files(listing, package, marker, folder)
    return listing
