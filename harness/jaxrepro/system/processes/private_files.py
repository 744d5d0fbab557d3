"""Where one run finds the user's files, and where its changes to them end up."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from jaxrepro.system.processes._jaxrepro_files.places import KERNELS_OWN
from jaxrepro.system.processes._jaxrepro_files.plan import Notes, Plan
from jaxrepro.system.processes.plain_copy import copy_under
from jaxrepro.system.processes.protection import Protection, Way, notes_of, plan_for

_FULL_PATH = re.compile(r"([\w.+-]+=)?(/[^\n]*)")  # also after --option= or key=
_NAMES_A_PROGRAM = re.compile(r".*PATH|VIRTUAL_ENV|CONDA_\w+|PYENV_\w+|SHELL|_|JAXREPRO_\w+")
Changes = dict[Path, Path | None]  # by real path, the run's version; None if it deleted the file


def _is_opaque(folder: Path) -> bool:
    """Whether an overlay's folder replaces the real one, and does not add to it."""
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except OSError:
        return False


def _changes_in(private: Path, real: Path, *, is_whole: bool) -> Iterator[tuple[Path, Path | None]]:
    """List what differs from the real folder. With `is_whole`, what `private` lacks was deleted."""
    status = private.lstat() if os.path.lexists(private) else None
    if status and stat.S_ISDIR(status.st_mode):
        private.chmod(status.st_mode | 0o700)
        names = os.listdir(private)
        is_whole = is_whole or _is_opaque(private)
        were_there = (
            os.listdir(real)
            if is_whole and os.access(real, os.R_OK, effective_ids=True) and real.is_dir()
            else []
        )
        for name in sorted({*names, *were_there} - {"__pycache__"}):
            yield from _changes_in(private / name, real / name, is_whole=is_whole)
    elif status is None or stat.S_ISCHR(status.st_mode):  # that is how an overlay marks a deletion
        if os.path.lexists(real):
            yield real, None
    elif stat.S_ISREG(status.st_mode):
        before = real.stat() if os.path.isfile(real) else None
        if not before or (before.st_size, before.st_mtime_ns) != (
            status.st_size,
            status.st_mtime_ns,
        ):
            yield real, private


@dataclass
class PrivateFiles:
    protection: Protection
    folder: Path  # the real one, in which the program runs
    scratch: Path
    outlets: tuple[Path, ...]  # other folders of ours, in which the run really writes

    def __post_init__(self) -> None:
        self.way = self.protection.way
        self.root = Path(plan_for(self.way, self.scratch)["workshop"])
        self.root.mkdir()
        if self.way is Way.PLAIN_COPY and not self.folder.is_relative_to(self.scratch):
            copy_under(self.root, self.folder)

    def place_of(self, path: Path) -> Path:
        """The path by which the run reaches one of the user's files."""
        is_left_out = self.way is Way.PLAIN_COPY and not path.is_relative_to(self.folder)
        if (
            self.way is Way.VIEW
            or is_left_out
            or any(map(path.is_relative_to, (self.scratch, *self.outlets)))
        ):
            return path
        return self.root / path.relative_to("/") if path.is_absolute() else path

    def with_private_path(self, word: str) -> str:
        """Make an argument or a value lead to the copy, if it is the full path of a file."""
        if self.way is Way.VIEW or not (named := _FULL_PATH.fullmatch(word)):
            return word
        path = Path(named[2])
        nearest = next(each for each in (path, *path.parents) if os.path.exists(each))
        is_a_device = str(path).startswith(KERNELS_OWN) and not nearest.is_dir()
        if nearest == Path("/") or is_a_device or not os.access(nearest, os.W_OK):
            return word
        ending = "/" if word.endswith("/") else ""
        return f"{named[1] or ''}{self.place_of(path)}{ending}"

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """Point the home folder, the temporary one and the like into the copy."""
        if self.way is Way.VIEW:
            return dict(given)
        home = given.get("HOME", os.path.expanduser("~"))
        named = {"HOME": home, "TMPDIR": tempfile.gettempdir()} | dict(given)
        moved = {
            name: self.with_private_path(value)
            for name, value in named.items()
            if not _NAMES_A_PROGRAM.fullmatch(name)
        }
        if self.way is Way.PLAIN_COPY:
            (temporary := self.scratch / "tmp").mkdir()
            moved["TMPDIR"] = str(temporary)
        return {"PYTHONUSERBASE": f"{home}/.local"} | named | moved

    def labels(self) -> dict[Path, str]:
        """Names for its folders in a record, which are the same for every way."""
        home = Path(os.path.expanduser("~"))
        of_the_copy = {} if self.way is Way.VIEW else {self.root: "", self.place_of(home): "~"}
        return of_the_copy | {self.place_of(self.folder): self._name_of_folder()}

    def _name_of_folder(self) -> str:
        """Name the folder in which the run starts.

        A notebook runs in its own folder, which may lie below the one where the user stands.
        """
        here = Path.cwd()
        return str(self.folder.relative_to(here)) if self.folder.is_relative_to(here) else "."

    def plan(self, unchanging: list[Path], *, confines_signals: bool) -> Plan:
        plan = plan_for(self.way, self.scratch, self.outlets)
        plan["unchanging"], plan["confines_signals"] = list(map(str, unchanging)), confines_signals
        return plan

    @cached_property
    def notes(self) -> Notes:
        return notes_of(plan_for(self.way, self.scratch))

    def changes(self) -> Changes:
        if self.way is Way.VIEW:
            pairs = [(Path(upper), Path(top)) for top, upper in self.notes["layers"].items()]
        elif self.way is Way.COPY:
            pairs = [(self.place_of(real), real) for real in map(Path, self.notes["changed"])]
        else:
            pairs = [(self.place_of(self.folder), self.folder)]
        is_whole = self.way is Way.PLAIN_COPY
        return dict(each for pair in pairs for each in _changes_in(*pair, is_whole=is_whole))


def changed_since(folder: Path, moment_ns: int) -> Changes:
    """List the files that are newer than a run's start, if it wrote in the folder itself."""
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {
        file: file
        for file in files
        if file.is_file()
        and file.lstat().st_ctime_ns >= moment_ns
        and "__pycache__" not in file.parts
    }
