"""A script's [tool.uv] table, which says where its private dependencies come from."""

import json
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

# The release's date and version decide these.
_DATE_KEYS = ("exclude-newer", "exclude-newer-package")
_FROM_THE_RELEASE = ("jax", "jaxlib")


def _located(place: str, folder: Path) -> str:
    return place if "://" in place else str(folder / place)


def _source(source: dict[str, Any], folder: Path) -> dict[str, Any]:
    if "path" not in source:
        return source
    path = folder / source["path"]
    # Editable, since an environment outlives any edit to the folder.
    return source | {"path": str(path)} | ({"editable": True} if path.is_dir() else {})


def ignored_keys(table: dict[str, Any]) -> list[str]:
    sources = (n for n in table.get("sources", {}) if canonicalize_name(n) in _FROM_THE_RELEASE)
    return [key for key in _DATE_KEYS if key in table] + [f"sources.{name}" for name in sources]


def portable_table(table: dict[str, Any], folder: Path) -> str:
    """Give the table as JSON, with paths that hold in any folder. Empty if nothing applies."""
    kept = {key: value for key, value in table.items() if key not in _DATE_KEYS}
    try:
        kept["sources"] = {
            name: [
                _source(each, folder) for each in (given if isinstance(given, list) else [given])
            ]
            for name, given in table.get("sources", {}).items()
            if canonicalize_name(name) not in _FROM_THE_RELEASE
        }
        kept["index"] = [i | {"url": _located(i["url"], folder)} for i in table.get("index", [])]
        kept["find-links"] = [_located(link, folder) for link in table.get("find-links", [])]
        kept = {key: value for key, value in kept.items() if value not in ({}, [])}
        return json.dumps(kept, sort_keys=True) if kept else ""
    except (AttributeError, KeyError, TypeError):
        raise ValueError("[tool.uv] does not have the form that uv's documentation gives") from None
