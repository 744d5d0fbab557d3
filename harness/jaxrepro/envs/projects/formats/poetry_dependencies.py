"""Translate poetry's own way of writing dependencies, as in [tool.poetry.dependencies]."""

import re
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from jaxrepro.envs.projects.listing import Listing, place_of, requirement

_Table = dict[str, Any]
_RULE = re.compile(r"([\^~<>=!]*)\s*([\w.*+!-]+)")


def _pips_rule(operator: str, version: str) -> str:
    if version == "*":
        return ""
    if operator not in ("^", "~"):
        if operator in ("", "=", "==", "!="):
            return f"{'!=' if operator == '!=' else '=='}{version}"
        return operator + version.removesuffix(".*")
    numbers = Version(version := version.removesuffix(".*")).release
    # ^ keeps the first number that is not zero, and ~ keeps the first two.
    last = len(numbers) - 1
    kept = (
        next((at for at, n in enumerate(numbers) if n), last) if operator == "^" else min(1, last)
    )
    return f">={version},<{'.'.join(map(str, (*numbers[:kept], numbers[kept] + 1)))}"


def choices_in(constraint: str) -> list[SpecifierSet]:
    """Translate a constraint like ^1.2 || ~2.0 into pip's, with one for each side of an "or"."""
    rules = (_RULE.findall(choice) for choice in re.split(r"\|+", constraint))
    return [SpecifierSet(",".join(_pips_rule(*rule) for rule in each)) for each in rules]


def pythons_in(constraint: str) -> str:
    """Give the versions of Python that a constraint allows. pip has no "or", so then all are."""
    choices = choices_in(_with_any_patch(constraint))
    return str(choices[0]) if len(choices) == 1 else ""


def _with_any_patch(constraint: str) -> str:
    return re.sub(r"^=*(\d+\.\d+)(\.\d+)?$", r"\1.*", constraint.strip())


def _markers_of(entry: _Table) -> list[str]:
    pythons = (
        " and ".join(f"python_full_version {rule.operator} '{rule.version}'" for rule in choice)
        for choice in choices_in(_with_any_patch(entry.get("python", "*")))
    )
    platform = f"sys_platform == '{entry['platform']}'" if "platform" in entry else ""
    return [entry.get("markers", ""), " or ".join(filter(None, pythons)), platform]


def entries_of(stated: Any) -> list[_Table]:
    """Give a dependency as tables. It may be written as a constraint, a table or several tables."""
    listed = stated if isinstance(stated, list) else [stated]
    return [{"version": each} if isinstance(each, str) else each for each in listed]


def _tie_to_source(listing: Listing, name: str, source: str, poetry: _Table) -> None:
    """Take a package from its own index alone, since on PyPI its name could be a stranger's."""
    urls = {each["name"].lower(): each.get("url") for each in poetry.get("source", ())}
    if source.lower() != "pypi":
        index = {"name": re.sub(r"[^\w.-]", "-", source), "url": urls[source.lower()]}
        sources = listing.settings.get("sources", {}) | {name: [{"index": index["name"]}]}
        listing.add_settings({"index": [index | {"explicit": True}], "sources": sources})


def add_poetry_dependencies(listing: Listing, stated: _Table, poetry: _Table, folder: Path) -> None:
    """Add a table of dependencies, without the optional ones. `poetry` is all of [tool.poetry]."""
    for source in poetry.get("source", ()):
        if "url" in source and source.get("priority") != "explicit":
            listing.add_settings({"index": [{"url": source["url"]}]})
    for name, entries in stated.items():
        if name.lower() == "python":
            listing.python = pythons_in(entries)
            continue
        for entry in (each for each in entries_of(entries) if not each.get("optional")):
            markers, extras = _markers_of(entry), entry.get("extras", ())
            if address := entry.get("git") or entry.get("url") or entry.get("path"):
                place = place_of(
                    address,
                    vcs="git" if "git" in entry else "",
                    revision=entry.get("rev") or entry.get("tag") or entry.get("branch"),
                    subdirectory=entry.get("subdirectory"),
                )
                listing.add_place(name, place, folder, markers, extras)
            else:
                # pip has no "or". The last choice is usually the newest, which poetry prefers.
                rule = str(choices_in(entry.get("version", "*"))[-1])
                listing.requirements.append(requirement(name, rule, markers, extras))
                _tie_to_source(
                    listing, canonicalize_name(name), entry.get("source", "pypi"), poetry
                )


def poetry_groups(poetry: _Table, *, with_optional: bool) -> dict[str, _Table]:
    """Give the table of dependencies of each group."""
    groups = {
        name: group.get("dependencies", {})
        for name, group in poetry.get("group", {}).items()
        if with_optional or not group.get("optional")
    }
    if before_groups := poetry.get("dev-dependencies"):
        groups["dev"] = before_groups | groups.get("dev", {})
    return groups
