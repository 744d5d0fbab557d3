"""Read a lock file, or another list of packages. Its content tells its format, and not its name."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from packaging.pylock import PylockValidationError
from packaging.specifiers import SpecifierSet

from jaxrepro.envs.projects.formats import printed_lists
from jaxrepro.envs.projects.formats.conda_environment import from_conda_environment, parse_yaml
from jaxrepro.envs.projects.formats.pipfile_lock import from_pipfile_lock
from jaxrepro.envs.projects.formats.poetry_lock import from_poetry_lock
from jaxrepro.envs.projects.formats.pylock import from_pylock
from jaxrepro.envs.projects.formats.pyproject import from_pyproject
from jaxrepro.envs.projects.formats.requirements_file import from_requirements
from jaxrepro.envs.projects.formats.uv_lock import from_uv_lock
from jaxrepro.envs.projects.listing import Listing
from jaxrepro.programs.source import MAX_SCRIPT, read_bytes, saved_text
from jaxrepro.system.errors import CannotInstall, UsageError

_BROKEN = (
    *(ValueError, LookupError, TypeError, AttributeError, RecursionError, ExceptionGroup),
    *(PylockValidationError, CannotInstall),
)
# What pip, uv and notebooks print beside a list, and the command that was pasted with it.
_NOTICE = re.compile(
    r"^(\[notice\]|(warning|deprecation|note):|using python \d|you are using pip "
    r"|you should consider upgrading|(\(\S+\) )?[$%!] ?(uv |pip|conda |\w*mamba |python)).*",
    re.IGNORECASE | re.MULTILINE,
)
_COLOURS_AND_FENCES = re.compile(r"\x1b\[[\d;]*m|^```.*", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_JSON = re.compile(r"\s*(\{|\[\s*[{\]])")
_TOML = re.compile(r"""^[ \t]*(\[\[?[\w"' .-]+\]|[\w-]+ *= *["'\[{])""", re.MULTILINE)
_YAML = re.compile(
    r"""^ *["']?(name|channels|dependencies|packages?)["']? *:(\s|$)""",
    re.IGNORECASE | re.MULTILINE,
)


@contextlib.contextmanager
def _read_as(kind: str, path: Path, next_step: str) -> Iterator[None]:
    """Turn whatever a reader stumbles over into an error that names the file and its format."""
    try:
        yield
    except _BROKEN as error:
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        if isinstance(cause, KeyError):
            why = f"it has no {cause}"
        elif isinstance(cause, TypeError | AttributeError):
            why = f"one of its values has the wrong form ({cause})"
        else:
            why = str(cause).split("\n")[0].rstrip(".")
        raise UsageError(f"{path} is not a whole {kind}: {why}.", next_step) from None


def _from_json(text: str, path: Path) -> Listing:
    kinds = "Pipfile.lock, or list of pip's or conda's in JSON"
    with _read_as(kinds, path, "Write it again, or give what `pip freeze` prints."):
        file = json.loads(text)
        if isinstance(file, list):
            return printed_lists.from_json_list(file, path.parent)
        if isinstance(file.get("packages"), list):
            return printed_lists.from_json_list(file["packages"], path.parent)
        if isinstance(file.get("dependencies"), list):
            return from_conda_environment(file, path)
        return from_pipfile_lock(file, path.parent)


def _from_toml(text: str, path: Path) -> Listing:
    kinds = "uv.lock, poetry.lock, pylock.toml or pyproject.toml"
    with _read_as(kinds, path, "Give one of those, or what `pip freeze` prints."):
        file = tomllib.loads(text)
        if "lock-version" in file:
            return from_pylock(file, path.parent)
        if file.keys() & {"project", "tool", "dependency-groups", "build-system"}:
            return from_pyproject(file, path.parent)
        if isinstance(file.get("packages"), dict):
            raise UsageError(f"{path} is a Pipfile, which is not read.", "Give its Pipfile.lock.")
        if "metadata" in file:
            return from_poetry_lock(file, path.parent)
        return from_uv_lock(text, file, path.parent)


def _is_toml(text: str) -> bool:
    """Whether it is TOML, whole or broken. Its strings may have lines that look like YAML."""
    toml, yaml = _TOML.search(text), _YAML.search(text)
    return bool(toml and (not yaml or toml.start() < yaml.start()))


def _from_text(saved: str, path: Path, start: Path) -> Listing:
    if not saved.strip():
        raise UsageError(f"{path} is empty.", "Write it again, and see that the command succeeds.")
    # A list may have been copied from a terminal or a web page.
    plain = _COLOURS_AND_FENCES.sub("", saved).replace("\N{NO-BREAK SPACE}", " ")
    text = _NOTICE.sub("", plain)
    if _JSON.match(bare := _COMMENT_LINE.sub("", text)):
        return _from_json(bare, path)
    if _is_toml(text):
        return _from_toml(plain, path)
    if _YAML.search(text):
        with _read_as("environment.yml", path, "Mend it, or give what `conda list` prints."):
            return from_conda_environment(parse_yaml(text), path)
    with _read_as("list of pip's or conda's", path, "Save what the command prints, unchanged."):
        if printed_lists.is_explicit(text):
            return printed_lists.from_explicit(text)
        if printed_lists.is_a_table(text):
            return printed_lists.from_table(text, path.parent)
    return from_requirements(printed_lists.CONDAS_TITLE.sub("", text), path, start)


def read_listing(path: Path, start: Path | None = None) -> Listing:
    """Read a list of packages. `start` is where pip would run, by default the current folder."""
    listing = _from_text(saved_text(read_bytes(path, MAX_SCRIPT)), path, start or Path())
    with _read_as("list of packages", path, "Mend the version of Python that it asks for."):
        SpecifierSet(listing.python)
    return listing
