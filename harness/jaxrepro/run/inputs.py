"""Remember what a run of the user's program read, and tell whether all of it is still the same."""

import gzip
import json
import os
from collections.abc import Mapping
from pathlib import Path

from jaxrepro.run import output_cache
from jaxrepro.run.record import Record
from jaxrepro.system import paths
from jaxrepro.system.hashing import digest
from jaxrepro.system.processes._jaxrepro_files.places import is_under
from jaxrepro.system.processes._jaxrepro_files.stamps import is_unchanged

_FILE = "inputs.json.gz"
_SHELLS_OWN = ("_", "OLDPWD", "SHLVL")  # they differ from one command to the next
_SYSTEMS_OWN = ("/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc")


def _surroundings() -> str:
    """Hash every variable, since native code may read any of them."""
    variables = {name: value for name, value in os.environ.items() if name not in _SHELLS_OWN}
    return digest(variables, os.getcwd())


def remember(stamps: Mapping[str, str], folder: Path) -> None:
    text = json.dumps({"surroundings": _surroundings(), "stamps": stamps})
    (folder / _FILE).write_bytes(gzip.compress(text.encode(), compresslevel=1))


def _remembered(record: Record) -> tuple[str, dict[str, str]] | None:
    try:
        inputs = json.loads(
            gzip.decompress((output_cache.outputs_dir() / record["id"] / _FILE).read_bytes())
        )
    except (OSError, EOFError, ValueError):
        return None
    return inputs["surroundings"], inputs["stamps"]


def are_unchanged(record: Record) -> bool:
    """False too when that is not known, as for a run that the cache has forgotten."""
    if (inputs := _remembered(record)) is None or inputs[0] != _surroundings():
        return False
    return all(is_unchanged(path, stamp) for path, stamp in inputs[1].items())


def lie_within(record: Record, *folders: Path) -> bool:
    """Whether it read no file but in these folders, and the system's, Python's and our own."""
    if (inputs := _remembered(record)) is None:
        return False
    known = (*map(str, (*folders, paths.PACKAGE, paths.cache_dir())), *_SYSTEMS_OWN)
    contents = (p for p, stamp in inputs[1].items() if stamp.startswith("file") or p.endswith("/"))
    return all(is_under(path, *known) or "/lib/" in path or "/bin/" in path for path in contents)
