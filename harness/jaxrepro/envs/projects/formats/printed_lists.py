"""Read what `pip list`, `uv pip list` and `conda list` print: a table, JSON, or conda's URLs."""

import re
import urllib.parse
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from jaxrepro.envs.projects.formats.conda_packages import add_conda_package
from jaxrepro.envs.projects.listing import Listing

_ROW = re.compile(r"([\w.-]+)\s+([\w.+!-]*\d[\w.+!-]*)(?:\s+(.*))?")
_HEADER = re.compile(r"(package|name)\s+version\b.*", re.IGNORECASE)
_RULE = re.compile(r"[-─\s]+")
CONDAS_TITLE = re.compile(r"^[# ]*(list of )?packages in environment\b.*", re.IGNORECASE | re.M)
_PATH = re.compile(r"[/~.]|[A-Za-z]:\\")
_CONDAS_FILE = re.compile(r".*/([^/]+)-([^/-]+)-([^/-]+)\.(?:conda|tar\.bz2)(?:#\S*)?", re.I)


def _lines_of(text: str) -> list[tuple[int, str]]:
    """Give the lines that hold something, with their numbers and without comments."""
    lines = (re.sub(r"(^|\s)#.*", "", line).rstrip() for line in text.split("\n"))
    return [
        (number, line)
        for number, line in enumerate(lines, start=1)
        if line and not (_RULE.fullmatch(line) or CONDAS_TITLE.match(line))
    ]


def is_a_table(text: str) -> bool:
    """Whether it starts with a row, or has a header. No requirement has the form of either."""
    lines = [line.strip() for _, line in _lines_of(text)]
    return any(map(_HEADER.fullmatch, lines)) or any(map(_ROW.fullmatch, lines[:1]))


def _add_installed(listing: Listing, package: dict[str, Any], folder: Path) -> None:
    """Add a package of pip's, given under the keys of `pip list --format=json`."""
    name, version = package["name"], package["version"]
    if place := package.get("editable_project_location"):
        listing.add_place(name, place, folder)
    elif package.get("installer", "").lower() == "conda":
        add_conda_package(listing, name, version, "")
    else:
        try:
            listing.requirements.append(Requirement(f"{name}=={version}"))
        except InvalidRequirement:  # Debian has versions like 1.1build1
            listing.left_out.append(f"{name} (no index can have version {version})")


def _later_columns(line: str, rest: str, header: str) -> dict[str, str]:
    """Read the columns after the version. Cells can be empty, so with -v only position tells."""
    header = header.lower()
    if "installer" not in header:
        # Before pip 21.3, only an editable package had a location.
        place = re.search(rf"(?:^|\s)((?:{_PATH.pattern}).*)", rest)
        return {"editable_project_location": place[1]} if place else {}
    found = {"installer": rest.rpartition(" ")[2]}
    if (start := header.find("editable project location")) >= 0:
        end = header.rfind("location")
        found["editable_project_location"] = line[start:end].strip()
    return found


def from_table(text: str, folder: Path) -> Listing:
    lines = _lines_of(text)
    top, header = next((each for each in lines if _HEADER.fullmatch(each[1].strip())), (0, ""))
    rows = []
    for number, line in lines:
        if row := _ROW.fullmatch(line.strip()):
            rows.append((line, row[1], row[2], row[3] or ""))
        elif number > top:  # above the header, there may be a title or the command
            raise ValueError(f"line {number} is not a name and a version: {line.strip()[:80]!r}")
    # Where grep has taken the header away, conda's column of builds still shows whose list it is.
    has_builds = any(rest and not _PATH.match(rest) for *_, rest in rows)
    is_pips = header.strip().lower().startswith("package")
    is_condas = not is_pips and (header or has_builds or CONDAS_TITLE.search(text))
    listing = Listing()
    for line, name, version, rest in rows:
        if is_condas:
            add_conda_package(listing, name, version, rest.split()[0] if rest else "")
        else:
            package = {"name": name, "version": version} | _later_columns(line, rest, header)
            _add_installed(listing, package, folder)
    return listing


def from_json_list(packages: list[dict[str, Any]], folder: Path) -> Listing:
    listing = Listing()
    for entry in packages:
        package = {key.lower(): value for key, value in entry.items()}
        if not _ROW.fullmatch(" ".join((package["name"] or "", package["version"] or ""))):
            raise ValueError(f"{str(entry)[:80]} is not a package's name and version")
        if package.keys() & {"build_string", "build", "channel"}:
            build = package.get("build_string") or package.get("build") or ""
            add_conda_package(listing, package["name"], package["version"], build)
        else:
            _add_installed(listing, package, folder)
    return listing


def is_explicit(text: str) -> bool:
    lines = (line.strip() for _, line in _lines_of(text))
    return any(line.upper() == "@EXPLICIT" or _CONDAS_FILE.fullmatch(line) for line in lines)


def from_explicit(text: str) -> Listing:
    """Read `conda list --explicit`, by the names of its files. None of them is fetched."""
    listing = Listing()
    for number, line in _lines_of(text):
        if file := _CONDAS_FILE.fullmatch(urllib.parse.unquote(line.strip())):
            add_conda_package(listing, *file.groups())
        elif line.strip().upper() != "@EXPLICIT":
            raise ValueError(f"line {number} is not the URL of a conda package")
    return listing
