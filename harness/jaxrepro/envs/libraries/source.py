"""Bring a library's source and wheel into the cache, from the index or from its repository."""

import io
import os
import shutil
import tarfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from jaxrepro.envs.libraries.library import Library
from jaxrepro.envs.project import Project, build_project
from jaxrepro.envs.pythons import find_python
from jaxrepro.envs.releases.index import download, source_archive_of
from jaxrepro.envs.resolve import Resolver, date_options
from jaxrepro.programs.requirements import name_of, version_in
from jaxrepro.system import paths
from jaxrepro.system.errors import CannotInstall, UsageError
from jaxrepro.system.hashing import digest
from jaxrepro.system.locks import lock
from jaxrepro.system.processes.supervised import run_tool

CLONE_S = 120
# They are most of an archive, and every file goes to a cluster's workers with each run.
_NEVER_READ = ("docs", "docs_nnx", "examples", "notebooks", ".git")


@dataclass(frozen=True)
class Source:
    folder: Path
    project: Project


def sources_dir() -> Path:
    return paths.cache_dir() / "libraries"


def newest_version(library: Library, jax: str | None, cutoff: str | None) -> str:
    """Give the newest version as of the cutoff that accepts this jax."""
    wanted = [library.name, *([f"jax=={jax}"] if jax else [])]
    doing = f"find a version of {library.name}" + (f" for jax {jax}" if jax else "")
    found = Resolver(find_python(""), doing=doing).resolve(wanted, *date_options(cutoff, ()))
    return str(version_in(found[name_of(library.name)]))


def _unpack(library: Library, version: str, workshop: Path) -> Path:
    if (name := source_archive_of(library.name, version)) is None:
        raise CannotInstall(
            f"The package index has no source of {library.name} {version}.",
            f"Name another version, like --library {library.name}==VERSION.",
        )
    try:
        with tarfile.open(fileobj=io.BytesIO(download(library.name, name))) as archive:
            archive.extractall(workshop / "unpacked", filter="data")
        (top,) = (workshop / "unpacked").iterdir()
    except (tarfile.TarError, EOFError, ValueError) as error:
        raise CannotInstall(f"{name} cannot be unpacked: {error}.", "Name another.") from None
    return top


def _clone(library: Library, version: str, workshop: Path) -> Path:
    if not (git := shutil.which("git")):
        raise CannotInstall(f"The tests of {library.name} are only in git.", "Install git.")
    tag, top = library.tag.replace("{version}", version), workshop / "clone"
    words = git, "clone", "--quiet", "--depth=1", f"--branch={tag}", "--", library.repository, top
    cloned = run_tool(words, env={**os.environ, "GIT_TERMINAL_PROMPT": "0"}, timeout_s=CLONE_S)
    if not cloned.ok:
        said = cloned.stderr.strip().rpartition("\n")[2]
        raise CannotInstall(
            f"Could not check out {tag} of {library.repository}: {said}",
            "Check the network, and `repository` and `tag` in the library's data file.",
        )
    return top


def _never_read(library: Library) -> list[str]:
    return sorted(set(_NEVER_READ) - {each.partition("/")[0] for each in library.tests})


def _fetch(library: Library, version: str, home: Path) -> None:
    shutil.rmtree(workshop := home.with_name(f"{home.name}.partial"), ignore_errors=True)
    (whole := workshop / "whole").mkdir(parents=True)
    try:
        top = (_clone if library.repository else _unpack)(library, version, workshop)
        try:
            shutil.copy(build_project(str(top)).wheel, whole)
        except UsageError as broken:
            cause = broken.cause.replace(str(top), f"{library.name} {version}")
            raise CannotInstall(cause, "Name another version.") from None
        for name in _never_read(library):
            shutil.rmtree(top / name, ignore_errors=True)
        top.rename(whole / "source")
        whole.rename(home)
    finally:
        shutil.rmtree(workshop, ignore_errors=True)


def source_of(library: Library, version: str, say: Callable[[str], None]) -> Source:
    origin = digest(library.repository, library.tag, _never_read(library))
    home = sources_dir() / f"{name_of(library.name)}-{version}-{origin[:6]}"
    with lock(paths.cache_dir() / "locks" / f"{home.name}.fetch"):
        if not home.exists():
            say(f"Fetching {library.name} {version}.")
            _fetch(library, version, home)
    return Source(home / "source", replace(build_project(str(next(home.glob("*.whl")))), typed=""))
