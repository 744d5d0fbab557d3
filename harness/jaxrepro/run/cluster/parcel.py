"""A job with the files that it needs, for a worker that shares no file system with us."""

import hashlib
import os
import pickle
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from jaxrepro.envs.environment import Environment
from jaxrepro.programs.imports import neighbours
from jaxrepro.programs.targets import Target
from jaxrepro.run.job import Job
from jaxrepro.run.variables import inherited_tuning
from jaxrepro.system.errors import UsageError
from jaxrepro.system.hashing import digest
from jaxrepro.system.units import MIB, format_size

MAX_BYTES = 32 * MIB
MAX_FILES = 20_000


@dataclass(frozen=True)
class Parcel:
    job: Job
    files: dict[str, tuple[bytes, int]]  # content and mode, by relative path
    wheels: tuple[bytes, ...]


def _visible_files(folder: Path) -> Iterator[Path]:
    """All but hidden files and environments."""
    for parent, folders, names in os.walk(folder):
        is_wanted = "pyvenv.cfg" not in names
        folders[:] = [n for n in folders if is_wanted and not n.startswith((".", "__pycache"))]
        yield from (Path(parent, name) for name in names if is_wanted and name[0] != ".")


def _working_files(folder: Path) -> Iterator[Path]:
    """What git would keep, or outside a repository the visible files."""
    try:
        ask = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        listed = subprocess.run(ask, cwd=folder, capture_output=True, check=True).stdout
        yield from (folder / os.fsdecode(name) for name in listed.split(b"\0") if name)
    except (OSError, subprocess.CalledProcessError):
        yield from _visible_files(folder)


def _files_of(target: Target, store: Path) -> dict[str, tuple[bytes, int]]:
    if target.path:
        folder = target.path.resolve().parent
        beside = neighbours(target.path, target.source or "")
        found = iter([(target.path.name, target.path), *((n, folder / n) for n in beside)])
    else:
        top = target.folder or Path.cwd()
        listed = _visible_files(top) if target.library else _working_files(top)
        kept = (path for path in listed if not path.is_relative_to(store / "runs"))
        found = ((str(path.relative_to(top)), path) for path in kept if path.is_file())
    files: dict[str, tuple[bytes, int]] = {}
    size = 0
    for name, path in found:
        size += path.stat().st_size
        if size > MAX_BYTES or len(files) >= MAX_FILES:
            raise UsageError(
                f"The files to send to the workers pass {format_size(MAX_BYTES)} or {MAX_FILES:,} "
                f"files, at {name}.",
                "Run from a smaller folder, or have git ignore the data and put it on the workers.",
            )
        files[name] = path.read_bytes(), path.stat().st_mode & 0o777
    return files


class Packer:
    """Reads a target's files once, so that an edit during a sweep changes none of its runs."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._files: dict[tuple[str, str], dict[str, tuple[bytes, int]]] = {}
        self._fingerprints: dict[tuple[str, str], str] = {}

    def _files_for(self, target: Target) -> dict[str, tuple[bytes, int]]:
        if (key := (target.name, target.fingerprint)) not in self._files:
            self._files[key] = _files_of(target, self._store)
        return self._files[key]

    def fingerprint(self, target: Target) -> str:
        """Changes when any of the files that are sent does."""
        if (key := (target.name, target.fingerprint)) not in self._fingerprints:
            files = self._files_for(target).items()
            self._fingerprints[key] = digest(
                {n: hashlib.sha256(f[0]).hexdigest() for n, f in files}
            )
        return self._fingerprints[key]

    def pack(self, job: Job) -> bytes:
        installation, target = job.installation, job.target
        on_this_disk = installation and (
            isinstance(installation, Environment)
            or installation.commit
            or any(url.startswith("file:") for url in installation.sources.values())
        )
        if on_this_disk:
            raise UsageError(
                "Workers cannot use this machine's --python, --checkout or --builds folder.",
                "Use --jax, give --builds a URL, or leave out --scheduler.",
            )
        wheels = tuple(project.wheel.read_bytes() for project in job.projects)
        shell = inherited_tuning(target)
        shell.pop("PYTHONPATH", None)  # its folders are not there
        return pickle.dumps(Parcel(replace(job, shell=shell), self._files_for(target), wheels))


def unpack(data: bytes, scratch: Path) -> Job:
    parcel: Parcel = pickle.loads(data)
    job, target = parcel.job, parcel.job.target
    (top := scratch / "files").mkdir()
    # So that a reproducer's frames read repros/AREA/NAME.py, as they do at home.
    inside = target.path.parent.name if target.path and target.is_ours else ""
    folder = top / ("repros" if target.origin == "corpus" else "") / inside
    for name, (content, mode) in parcel.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        (folder / name).chmod(mode | 0o600)
    projects = []
    for project, content in zip(job.projects, parcel.wheels, strict=True):
        (wheel := scratch / project.wheel.name).write_bytes(content)
        projects.append(replace(project, wheel=wheel))
    if target.path:
        target = replace(target, path=folder / target.path.name, typed=target.path.name)
    if target.folder:
        target = replace(target, folder=top)
    carried = replace(job.overrides.carried, projects=(), folders=())
    overrides = replace(job.overrides, projects=tuple(projects), carried=carried)
    return replace(job, target=target, overrides=overrides, folder=top)
