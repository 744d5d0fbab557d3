"""A copy of a folder, made beforehand: for a machine whose kernel cannot make one as a run goes."""

import contextlib
import itertools
import os
import re
import shutil
from collections import deque
from pathlib import Path

from jaxrepro.system.units import MIB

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


def _lay_out(original: Path, top: Path, root: Path) -> list[tuple[str, Path]]:
    """Make the folders and links, the upper ones first. Returns the files, each with its copy."""
    waiting, files, seen = deque([original]), [], 0
    while waiting:
        for entry in _entries(waiting.popleft()):
            seen += 1
            copy = top / Path(entry.path).relative_to(original)
            is_wanted = seen < MAX_ENTRIES
            if is_wanted and entry.is_file(follow_symlinks=False):
                files.append((entry.path, copy))
            elif (
                is_wanted
                and entry.is_dir(follow_symlinks=False)
                and not _NOT_DATA.fullmatch(entry.path)
                and not os.path.exists(Path(entry.path, "pyvenv.cfg"))
                and not root.is_relative_to(entry.path)
            ):
                copy.mkdir()
                waiting.append(Path(entry.path))
            else:
                copy.symlink_to(entry.path)
    return files


def copy_under(root: Path, original: Path) -> Path:
    """Copy /a/b to ROOT/a/b, with its neighbours linked beside it so that `../data` is found."""
    (top := root / original.relative_to("/")).mkdir(parents=True)
    pairs = zip(original.parents, top.parents, strict=False)
    for real_parent, parent in itertools.islice(pairs, PARENTS_TO_LINK):
        for entry in _entries(real_parent)[:MAX_ENTRIES]:
            with contextlib.suppress(FileExistsError):
                (parent / entry.name).symlink_to(entry.path)
    files, room = _lay_out(original, top, root), MAX_BYTES
    sizes = ((os.path.getsize(real), real, copy) for real, copy in files if os.path.exists(real))
    for size, real, copy in sorted(sizes):
        # A script that is a link would import from beside the original.
        if ((room := room - size) >= 0 or copy.suffix == ".py") and os.access(
            real, os.R_OK, effective_ids=True
        ):
            shutil.copy2(real, copy)
        else:
            copy.symlink_to(real)
    return top
