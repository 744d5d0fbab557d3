"""Read a folder's pyproject.toml, and find the uv workspace that the folder belongs to."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from jaxrepro.programs.source import MAX_SCRIPT, read_bytes, saved_text


def pyproject_in(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    return tomllib.loads(saved_text(read_bytes(path, MAX_SCRIPT))) if path.is_file() else {}


def tool_table(file: dict[str, Any], tool: str) -> dict[str, Any]:
    return dict(file.get("tool", {}).get(tool, {}))


def uv_table_in(folder: Path) -> dict[str, Any]:
    return tool_table(pyproject_in(folder), "uv")


def default_groups(file: dict[str, Any], groups: Iterable[str]) -> list[str]:
    """Give those of the groups that a plain `uv sync` of this pyproject.toml installs."""
    if (named := tool_table(file, "uv").get("default-groups", ["dev"])) == "all":
        return list(groups)
    return [each for each in groups if canonicalize_name(each) in map(canonicalize_name, named)]


def workspace_of(root: Path) -> Path | None:
    return next((each for each in (root, *root.parents) if "workspace" in uv_table_in(each)), None)


def workspace_members(root: Path) -> dict[str, Path]:
    if not (top := workspace_of(root)):
        return {}
    patterns = uv_table_in(top)["workspace"].get("members", ())
    members = [top, *(each for pattern in patterns for each in top.glob(pattern))]
    named = ((pyproject_in(each).get("project", {}), each) for each in members)
    return {canonicalize_name(p["name"]): each for p, each in named if "name" in p}
