"""Build one environment in a folder."""

import contextlib
import json
import os
import threading
from pathlib import Path

from jaxrepro.environments.environment import Environment, installed_packages
from jaxrepro.environments.pythons import find_python
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.errors import CannotInstall
from jaxrepro.processes.kept import run_tool
from jaxrepro.processes.uv import uv
from jaxrepro.releases.table import PINNED_PYTHON

MANIFEST = "jaxrepro.json"
_ANY_DATE = "2999-01-01"


def _install_arguments(spec: EnvSpec, python_minor: str) -> list[str]:
    if spec.pins and python_minor == PINNED_PYTHON:
        return ["--no-deps", "--", *spec.pins]
    options = []
    if spec.cutoff:
        options += ["--exclude-newer", spec.cutoff]
        for name in spec.past_cutoff:
            options += ["--exclude-newer-package", f"{name}={_ANY_DATE}"]
    return [*options, "--", *spec.requirements]


def folder_size(folder: Path, seen: set[int]) -> int:
    """Bytes on disk, leaving out the inodes in `seen`: environments share files by hard link."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                stat = os.lstat(os.path.join(parent, name))
            except OSError:
                continue
            if stat.st_ino not in seen:
                seen.add(stat.st_ino)
                total += stat.st_blocks * 512
    return total


def compile_bytecode(
    python: Path, folder: Path, stop: threading.Event | None, scratch: Path | None = None
) -> None:
    """Without it an import takes three times as long, and the first run skews a timing.

    Some packages ship files that do not compile, so the status means nothing.
    """
    compile_all = ["-m", "compileall", "-qq", "-j0", "-x", "site-packages/.*/tests?/"]
    run_tool([python, "-I", *compile_all, folder], stop=stop, scratch=scratch)


def _borrow_bytecode(sibling: Path, folder: Path) -> None:
    """Compiling is most of a build, and uv links the very same source files into both."""
    for compiled in sibling.glob("lib/**/__pycache__/*.pyc"):
        ours, source = folder / compiled.relative_to(sibling), compiled.name.partition(".")[0]
        with contextlib.suppress(OSError):
            if (compiled.parents[1] / f"{source}.py").samefile(ours.parents[1] / f"{source}.py"):
                ours.parent.mkdir(exist_ok=True)
                ours.hardlink_to(compiled)


def build(
    spec: EnvSpec, folder: Path, stop: threading.Event | None, sibling: Path | None = None
) -> None:
    """The result is relocatable, so that the caller can rename it into place when it is whole."""
    python = find_python(spec.python, stop)
    interpreter = folder / "bin/python"

    def call_uv(*words: str | Path) -> None:
        uv("--quiet", *words, doing=f"install {spec.title}", stop=stop, scratch=folder)

    call_uv("venv", "--relocatable", "--python", python.path, folder)
    install = ("pip", "install", "--python", str(interpreter))
    try:
        if spec.requirements:
            call_uv(*install, *_install_arguments(spec, python.minor))
    except CannotInstall:
        if not spec.fallback_pins:
            raise
        call_uv(*install, "--", *spec.requirements, *spec.fallback_pins)
    if sibling:
        with contextlib.suppress(OSError):  # it may be evicted meanwhile
            _borrow_bytecode(sibling, folder)
    compile_bytecode(interpreter, folder / "lib", stop, scratch=folder)
    manifest = {
        "title": spec.title,
        "python": python.version,
        "packages": installed_packages(folder),
        "size": folder_size(folder, set()),
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def open_built(folder: Path) -> Environment | None:
    """None when the folder is absent, has lost its Python, or no longer holds what we installed."""
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
        python, packages = folder / "bin/python", manifest["packages"]
        if python.exists() and installed_packages(folder) == packages:
            return Environment(python, folder, manifest["python"], packages, managed=True)
    except (OSError, ValueError, KeyError):
        pass
    return None
