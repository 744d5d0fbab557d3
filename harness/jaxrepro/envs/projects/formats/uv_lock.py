"""Read uv.lock, by having uv work out what `uv sync` would install."""

import contextlib
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from jaxrepro.envs.projects.formats.requirements_file import read_requirements
from jaxrepro.envs.projects.listing import Listing, requirement
from jaxrepro.envs.projects.workspace import default_groups, pyproject_in
from jaxrepro.envs.pythons import find_python
from jaxrepro.system.errors import UsageError
from jaxrepro.system.processes.scratch import scratch_folder
from jaxrepro.system.processes.uv import uv

_Table = dict[str, Any]


def _stand_in_for(root: _Table, folder: Path) -> _Table:
    """Make up the pyproject.toml of a locked project. Only the real one has its default groups."""
    groups, real = {group: list[str]() for group in root.get("dev-dependencies", ())}, {}
    with contextlib.suppress(UsageError, ValueError, LookupError, TypeError):
        if canonicalize_name((beside := pyproject_in(folder))["project"]["name"]) == root["name"]:
            real = beside
    return {
        "project": {"name": root["name"], "version": "0"},
        "dependency-groups": groups,
        "tool": {"uv": {"default-groups": default_groups(real, groups)}},
    }


def from_uv_lock(text: str, lock: _Table, folder: Path) -> Listing:
    import tomlkit

    packages = lock["package"]
    own = [p for p in packages if "." in (p["source"].get("editable"), p["source"].get("virtual"))]
    project = _stand_in_for(own[0], folder) if own else {"tool": {"uv": {"workspace": {}}}}
    with scratch_folder() as copy:
        Path(copy, "uv.lock").write_text(text, "utf-8")
        Path(copy, "pyproject.toml").write_text(tomlkit.dumps(project), "utf-8")
        plain = "--quiet", "--frozen", "--no-hashes", "--no-emit-local", "-o", "pins.txt"
        python = "--python", find_python("").path
        uv("export", "--directory", copy, *plain, *python, doing="read the lock file")
        listing = read_requirements(Path(copy, "pins.txt"))
    for package in packages:
        source = package["source"]
        listing.add_index(source.get("registry"), folder)
        if "registry" in source:
            listing.others.append(requirement(package["name"], f"=={package['version']}"))
        elif package not in own and (
            place := source.get("editable") or source.get("directory") or source.get("path")
        ):
            listing.add_place(package["name"], place, folder)
    listing.python = lock.get("requires-python", "")
    return listing
