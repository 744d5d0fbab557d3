"""A run's own copy of the user's folder, so that what it writes harms nothing."""

import contextlib
import itertools
import os
import re
import shutil
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.units import MIB

MAX_BYTES, MAX_ENTRIES = 200 * MIB, 3000  # what is past these is linked, not copied
PARENTS_TO_LINK = 3
_NOT_DATA = re.compile(
    r".*/(\.[^/]*|node_modules|__pycache__|jaxrepro-[^/]*)|/(dev|proc|sys)", re.DOTALL
)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


@dataclass
class PrivateFolder:
    path: Path
    original: Path | None = None
    _copied: dict[Path, int] = field(default_factory=dict)  # with when each was last changed

    @classmethod
    def copy_of(cls, original: Path, scratch: Path) -> "PrivateFolder":
        """Its neighbours are linked beside it, so that `../data` still leads somewhere."""
        folder = cls(scratch / "root" / original.relative_to("/"), original)
        folder.path.mkdir(parents=True)
        pairs = zip(original.parents, folder.path.parents, strict=False)
        for real, private in itertools.islice(pairs, PARENTS_TO_LINK):
            for entry in _entries(real)[:MAX_ENTRIES]:
                with contextlib.suppress(FileExistsError):
                    (private / entry.name).symlink_to(entry.path)
        folder._fill(original, scratch)
        return folder

    def _fill(self, original: Path, scratch: Path) -> None:
        """The upper folders first, and then the smallest files."""
        waiting, files, seen = deque([original]), [], 0
        while waiting:
            for entry in _entries(waiting.popleft()):
                seen += 1
                copy = self.path / Path(entry.path).relative_to(original)
                is_wanted = seen < MAX_ENTRIES
                if is_wanted and entry.is_file(follow_symlinks=False):
                    files.append((entry.path, copy))
                elif (
                    is_wanted
                    and entry.is_dir(follow_symlinks=False)
                    and not _NOT_DATA.fullmatch(entry.path)
                    and not os.path.exists(Path(entry.path, "pyvenv.cfg"))
                    and not scratch.is_relative_to(entry.path)
                ):
                    copy.mkdir()
                    waiting.append(Path(entry.path))
                else:
                    copy.symlink_to(entry.path)
        room = MAX_BYTES
        sizes = (
            (os.path.getsize(real), real, copy) for real, copy in files if os.path.exists(real)
        )
        for size, real, copy in sorted(sizes):
            # A script that is a link would import from beside the original.
            if ((room := room - size) >= 0 or copy.suffix == ".py") and os.access(real, os.R_OK):
                self._copied[copy] = Path(shutil.copy2(real, copy)).stat().st_mtime_ns
            else:
                copy.symlink_to(real)

    def place_of(self, path: Path) -> Path:
        """Where the run finds one of the user's files."""
        if self.original and (real := path.resolve()).is_relative_to(self.original):
            return self.path / real.relative_to(self.original)
        return path

    def written(self, scratch: Path) -> dict[str, Path]:
        """The files that the run made or changed, by the names that it knew them by."""
        found = {
            str(path.relative_to(self.path)): path
            for path in _files_in(self.path)
            if self._copied.get(path) != path.stat().st_mtime_ns
        }
        elsewhere = scratch / "elsewhere"
        found |= {f"/{path.relative_to(elsewhere)}": path for path in _files_in(elsewhere)}
        return {name: path for name, path in found.items() if "__pycache__" not in name}
