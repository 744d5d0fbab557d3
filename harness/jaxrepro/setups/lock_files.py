"""Read uv.lock, poetry.lock, pylock.toml or a requirements file, whatever it is called."""

import contextlib
import re
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from jaxrepro.corpus.source import MAX_SCRIPT, read_bytes, saved_text
from jaxrepro.environments.inventory import path_in
from jaxrepro.environments.pythons import find_python
from jaxrepro.errors import CannotInstall, UsageError
from jaxrepro.processes.indexes import PYPI
from jaxrepro.processes.uv import uv
from jaxrepro.setups.listing import Listing
from jaxrepro.setups.requirements_file import read_requirements

_Table = dict[str, Any]


def _pin(package: _Table, markers: Iterable[str | None] = ()) -> Requirement:
    pin = Requirement(f"{package['name']}=={package['version']}")
    if stated := [f"({marker})" for marker in markers if marker]:
        pin.marker = Marker(" and ".join(stated))
    return pin


def _add_index(listing: Listing, place: str | None, folder: Path) -> None:
    if place and "://" not in place:
        listing.add_settings({"find-links": [str(folder.absolute() / place)]})
    elif place and place.rstrip("/") != PYPI:
        listing.add_settings({"index": [{"url": place}], "index-strategy": "unsafe-best-match"})


def _from_uv(text: str, lock: _Table, folder: Path) -> Listing:
    """uv itself works out what `uv sync` would install."""
    import tomlkit

    packages = lock["package"]
    own = [p for p in packages if "." in (p["source"].get("editable"), p["source"].get("virtual"))]
    project: _Table = {"tool": {"uv": {"workspace": {}}}}
    for root in own:
        groups = {group: list[str]() for group in root.get("dev-dependencies", ())}
        project = {"project": {"name": root["name"], "version": "0"}, "dependency-groups": groups}
    with tempfile.TemporaryDirectory(prefix="jaxrepro-") as copy:
        Path(copy, "uv.lock").write_text(text, "utf-8")
        Path(copy, "pyproject.toml").write_text(tomlkit.dumps(project), "utf-8")
        plain = "--quiet", "--frozen", "--no-hashes", "--no-emit-local", "-o", "pins.txt"
        python = "--python", find_python("").path
        uv("export", "--directory", copy, *plain, *python, doing="read the lock file")
        listing = read_requirements(Path(copy, "pins.txt"))
    for package in packages:
        source = package["source"]
        _add_index(listing, source.get("registry"), folder)
        if "registry" in source:
            listing.others.append(_pin(package))
        elif package not in own and (
            place := source.get("editable") or source.get("directory") or source.get("path")
        ):
            listing.add_place(package["name"], place, folder)
    listing.python = lock.get("requires-python", "")
    return listing


def _poetrys_marker(package: _Table, packages: list[_Table]) -> str | None:
    """Before poetry 2, only the packages that depend on it say when it is needed."""
    if (own := package.get("markers")) is not None:
        return own if isinstance(own, str) else own.get("main") or next(iter(own.values()))
    needs = [
        each
        for other in packages
        for name, need in other.get("dependencies", {}).items()
        if canonicalize_name(name) == canonicalize_name(package["name"])
        for each in (need if isinstance(need, list) else [need])
    ]
    markers = [need.get("markers") if isinstance(need, dict) else None for need in needs]
    return " or ".join(f"({marker})" for marker in markers) if all(markers) else None


def _from_poetry(lock: _Table, folder: Path) -> Listing:
    listing = Listing()
    for package in lock["package"]:
        source, marker = package.get("source", {}), _poetrys_marker(package, lock["package"])
        if source.get("type") == "git":
            url = f"git+{source['url']}@{source['resolved_reference']}"
            listing.add_place(package["name"], url, folder)
        elif source.get("type") in ("directory", "file", "url"):
            listing.add_place(package["name"], source["url"], folder)
        else:
            _add_index(listing, source.get("url"), folder)
            chosen = listing.others if package.get("optional") else listing.requirements
            chosen.append(_pin(package, [marker]))
    python = lock.get("metadata", {}).get("python-versions", "")
    # Only the lower bound of poetry's own ^3.10 matters.
    python = re.sub(r"^~(?!=)(\d+\.\d+).*", r"==\1.*", python.replace("^", ">="))
    listing.python = python if re.fullmatch(r"([<>=!~]=?\s*[\d.*]+,?\s*)+", python) else ""
    return listing


def _from_pylock(lock: _Table, folder: Path) -> Listing:
    listing = Listing(python=lock.get("requires-python", ""))

    def decided(test: re.Match[str]) -> str:
        """Only a lock file may ask for groups and extras, so they are answered here."""
        is_in = test[3] != "extras" and test[1] in lock.get("default-groups", ())
        return f"os_name {'!=' if is_in != bool(test[2]) else '=='} ''"

    for package in lock["packages"]:
        place = package.get("directory") or package.get("archive")
        if vcs := package.get("vcs"):
            url = f"{vcs['type']}+{vcs['url']}@{vcs['commit-id']}"
            listing.add_place(package["name"], url, folder)
        elif place:
            listing.add_place(package["name"], place.get("url") or place["path"], folder)
        else:
            _add_index(listing, package.get("index"), folder)
            for wheel in package.get("wheels", ()):
                if path := wheel.get("path") or path_in(wheel["url"]):
                    _add_index(listing, str(Path(path).parent), folder)
            asks = r"[\"']([\w.-]+)[\"'] +(not +)?in +(extras|dependency_groups)"
            marker = re.sub(asks, decided, package.get("marker", ""))
            listing.requirements.append(_pin(package, [marker]))
    return listing


def read_listing(path: Path) -> Listing:
    text = saved_text(read_bytes(path, MAX_SCRIPT))
    if path.suffix not in (".lock", ".toml") and not re.search(r"^\[\[packages?\]\]", text, re.M):
        return read_requirements(path)
    try:
        lock = tomllib.loads(text)
        if "lock-version" in lock:
            return _from_pylock(lock, path.parent)
        if "metadata" in lock:
            return _from_poetry(lock, path.parent)
        return _from_uv(text, lock, path.parent)
    except (ValueError, LookupError, TypeError, AttributeError, CannotInstall) as error:
        with contextlib.suppress(UsageError):  # rye's requirements.lock
            return read_requirements(path)
        why = f"it has no {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise UsageError(
            f"{path} is not a whole uv.lock, poetry.lock or pylock.toml: {why}.",
            "Give one of those, or what `pip freeze` prints.",
        ) from None
