"""Find the package indexes that the user has chosen, in uv's settings or in pip's.

The Makefile runs this before anything is installed, so it uses the standard library only.
"""

import configparser
import contextlib
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PYPI = "https://pypi.org/simple"


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _system_folders() -> list[Path]:
    return [*map(Path, (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")), Path("/etc")]


def _read_uv_file(path: Path) -> dict[str, Any] | None:
    """Read uv's settings from a file, or give None. uv itself reports one that is broken."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return dict(settings["tool"]["uv"] if path.name == "pyproject.toml" else settings)
    return None


def _uv_settings() -> Iterator[dict[str, Any]]:
    """The project's, the user's and the system's, each with its [pip] table first."""
    levels = [
        [
            folder / name
            for folder in (Path.cwd(), *Path.cwd().parents)
            for name in ("uv.toml", "pyproject.toml")
        ],
        [_user_folder() / "uv/uv.toml"],
        [folder / "uv/uv.toml" for folder in _system_folders()],
    ]
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        levels = [[Path(chosen)]]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on"):
        levels = []
    for paths in levels:
        if settings := next((s for s in map(_read_uv_file, paths) if s is not None), None):
            yield from (
                table for table in (settings.get("pip"), settings) if isinstance(table, dict)
            )


def _listed(settings: dict[str, Any], *, default: bool) -> Iterator[str]:
    """List the indexes as uv takes them in a variable: with the name, which finds their login."""
    for index in settings.get("index", ()):
        is_usable = isinstance(index, dict) and "url" in index and not index.get("explicit")
        if is_usable and index.get("default", False) == default:
            yield f"{index['name']}={index['url']}" if "name" in index else str(index["url"])


def default_in(settings: dict[str, Any]) -> str | None:
    return next(_listed(settings, default=True), None) or settings.get("index-url")


def _pips_index() -> str | None:
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return None
    files = [folder / "pip/pip.conf" for folder in _system_folders()[:-1]] + [Path("/etc/pip.conf")]
    if not os.path.isfile(chosen):
        files += [Path(os.path.expanduser("~/.pip/pip.conf")), _user_folder() / "pip/pip.conf"]
    files += [Path(os.environ.get("VIRTUAL_ENV") or sys.prefix, "pip.conf"), Path(chosen)]
    parser = configparser.RawConfigParser()
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser.read(files, encoding="utf-8-sig")  # later ones override earlier ones
    keys = (
        (section, key) for section in ("install", "global") for key in ("index-url", "index_url")
    )
    return next(filter(None, (parser.get(*key, fallback=None) for key in keys)), None)


def default_index() -> str | None:
    """The mirror that stands in for PyPI, as URL or NAME=URL."""
    variables = map(os.environ.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    return next(filter(None, (*variables, *map(default_in, _uv_settings()))), None) or _pips_index()


def extra_indexes() -> list[str]:
    """List the indexes that uv asks before the default one."""
    in_files = (each for settings in _uv_settings() for each in _listed(settings, default=False))
    return list(dict.fromkeys((*os.environ.get("UV_INDEX", "").split(), *in_files)))


def name_and_url(index: str) -> tuple[str, str]:
    named = re.fullmatch(r"([\w.-]+)=(.+)", index)
    return (named[1], named[2]) if named else ("", index)


if __name__ == "__main__":
    print(default_index() or PYPI)
