"""Optional dependencies, and how to name one that is missing."""

import importlib.util
import shlex
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from jaxrepro.system.errors import UsageError


def _install_command(extra: str) -> str:
    """Give a command that installs the extra's own packages, since jaxrepro is on no index."""
    wanted = []
    for requirement in map(Requirement, metadata.requires("jaxrepro") or []):
        marker = requirement.marker
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            wanted.append(f"{requirement.name}{requirement.specifier}")
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shlex.join(["pipx", "inject", "jaxrepro", *wanted])
    if importlib.util.find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *wanted])
    uv = [sys.executable, "-m", "uv"]
    return shlex.join([*uv, "pip", "install", "--python", sys.executable, *wanted])


def require_extra(extra: str, module: str, *, needed_for: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise UsageError(
            f"{needed_for} needs the extra jaxrepro[{extra}], which is not installed.",
            f"Add it with: {_install_command(extra)}",
        )
