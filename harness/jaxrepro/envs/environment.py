"""An interpreter and the packages that it holds: one that we built, or one of the user's."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from jaxrepro.system.errors import Trouble, UsageError
from jaxrepro.system.hashing import digest
from jaxrepro.system.processes.supervised import run_tool

_PROBE = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import json, platform
from importlib import metadata
found = [(m["Name"], m["Version"]) for m in (d.metadata for d in metadata.distributions())]
print()
named = [pair for pair in found[::-1] if pair[0]]
print(json.dumps([platform.python_version(), sys.prefix, sys.path, named]))
"""


@dataclass(frozen=True)
class Environment:
    python: Path
    prefix: Path
    python_version: str
    packages: dict[str, str]
    managed: bool
    search_path: tuple[Path, ...]  # where its packages are
    label: str = "your environment"

    @property
    def python_minor(self) -> str:
        return ".".join(self.python_version.split(".")[:2])

    @property
    def jax(self) -> str | None:
        return self.packages.get("jax")

    @property
    def jaxlib(self) -> str | None:
        return self.packages.get("jaxlib")

    @property
    def name(self) -> str:
        return "python-" + digest(str(self.python), self.python_version, self.packages)


def installed_packages(prefix: Path) -> dict[str, str]:
    return packages_in(prefix, "lib/python*/site-packages/")


def packages_in(folder: Path, below: str = "") -> dict[str, str]:
    folders = folder.glob(f"{below}*.dist-info")
    found = (info.name.removesuffix(".dist-info").partition("-") for info in folders)
    return dict(sorted((str(canonicalize_name(name)), version) for name, _, version in found))


def existing_environment(given: str, flag: str = "--python") -> Environment:
    """Describe the user's interpreter. It is only asked, never changed."""
    path = Path(os.path.expanduser(given if os.sep in given else shutil.which(given) or given))
    if path.is_dir():
        path /= "bin/python"
    path = path.absolute()  # not resolved: a venv's python is a link out of the venv
    how = f"Give {flag} the path of an interpreter, or of a virtual environment."
    if not os.path.isfile(path):
        raise UsageError(f"There is no interpreter at {path}.", how)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        probe = run_tool([path, "-B", "-c", _PROBE], env=env, timeout_s=60)
        version, prefix, search_path, found = json.loads(probe.stdout.splitlines()[-1])
    except (Trouble, ValueError, IndexError, TypeError):
        raise UsageError(f"{path} is not a working Python 3.9 or later.", how) from None
    packages = {str(canonicalize_name(name)): release for name, release in found}
    folders = tuple(map(Path, search_path))
    return Environment(path, Path(prefix), version, dict(sorted(packages.items())), False, folders)
