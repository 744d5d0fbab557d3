"""Build one environment in a folder."""

import contextlib
import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from jaxrepro.environments.environment import Environment, installed_packages
from jaxrepro.environments.pythons import find_python
from jaxrepro.environments.spec import EnvSpec
from jaxrepro.errors import CannotInstall
from jaxrepro.processes.indexes import default_in
from jaxrepro.processes.supervised import run_tool
from jaxrepro.processes.uv import uv
from jaxrepro.releases.table import PINNED_PYTHON

MANIFEST = "jaxrepro.json"


def _uv_settings(spec: EnvSpec) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(spec.uv_table or "{}")
    if spec.jax_extras:
        # An extra can ask for another jaxlib than the release's, as cuda12 does on 0.4.35.
        settings.setdefault("override-dependencies", []).append(spec.requirements[1])
    return settings


def _date_options(spec: EnvSpec, settings: dict[str, Any]) -> list[str]:
    if not spec.cutoff:
        return []
    options = ["--exclude-newer", spec.cutoff]
    # A package with a source of its own has no history on PyPI, and often no upload time.
    for name in (*spec.past_cutoff, *settings.get("sources", ())):
        options += ["--exclude-newer-package", f"{name}=false"]
    return options


@contextlib.contextmanager
def _requirement_arguments(
    requirements: Sequence[str], settings: dict[str, Any]
) -> Iterator[list[str]]:
    """uv takes sources and overrides only from a project, so with any settings this makes one."""
    if not settings:
        yield ["--", *requirements]
        return
    import tomlkit

    project = {"name": "script", "version": "0", "dependencies": list(requirements)}
    with tempfile.TemporaryDirectory(prefix="jaxrepro-") as folder:
        file = Path(folder, "pyproject.toml")
        file.write_text(tomlkit.dumps({"project": project, "tool": {"uv": settings}}), "utf-8")
        own_default = ["--default-index", index] if (index := default_in(settings)) else []
        yield ["--directory", folder, *own_default, "--requirements", str(file)]


def _install(spec: EnvSpec, python_minor: str, install: Callable[..., None]) -> None:
    if spec.pins and python_minor == PINNED_PYTHON:
        install("--no-deps", "--", *spec.pins)
        return
    settings = _uv_settings(spec)
    try:
        with _requirement_arguments(spec.requirements, settings) as arguments:
            install(*_date_options(spec, settings), *arguments)
    except CannotInstall:
        if not spec.fallback_pins:
            raise
        with _requirement_arguments(spec.requirements + spec.fallback_pins, settings) as arguments:
            install(*arguments)


def _check_jax(spec: EnvSpec, folder: Path) -> None:
    """uv only warns of an extra that does not exist, and obeys a script that overrides jax."""
    from importlib import metadata

    for info in folder.glob("lib/python*/site-packages/jax-*.dist-info") if spec.jax else ():
        facts = metadata.Distribution.at(info).metadata
        offered = set(map(canonicalize_name, facts.get_all("Provides-Extra") or ()))
        if missing := set(map(canonicalize_name, spec.jax_extras)) - offered:
            raise CannotInstall(
                f"jax {spec.jax} has no extra called {min(missing)}.",
                f"Its extras: {', '.join(sorted(offered))}.",
            )
        if spec.uv_table and facts["Version"] != spec.jax:
            raise CannotInstall(
                f"The script's [tool.uv] turns jax {spec.jax} into {facts['Version']}.",
                "Take jax out of its overrides.",
            )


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
    spec: EnvSpec, folder: Path, stop: threading.Event | None, siblings: Sequence[Path] = ()
) -> None:
    """The result is relocatable, so that the caller can rename it into place when it is whole."""
    python = find_python(spec.python, stop)
    interpreter = folder / "bin/python"

    def call_uv(*words: str | Path) -> None:
        uv(*words, doing=f"install {spec.title}", stop=stop, scratch=folder)

    call_uv("venv", "--relocatable", "--python", python.path, folder)
    if spec.requirements:
        _install(spec, python.minor, partial(call_uv, "pip", "install", "--python", interpreter))
        _check_jax(spec, folder)
    for sibling in siblings:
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
