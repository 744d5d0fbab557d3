"""The cache of what runs printed, read and wrote. It has one size limit."""

import contextlib
import time
from pathlib import Path

from jaxrepro.envs.build import folder_size
from jaxrepro.system import paths
from jaxrepro.system.locks import lock
from jaxrepro.system.processes._jaxrepro_files.removal import remove_folder
from jaxrepro.system.units import size_from_variable

DEFAULT_LIMIT = "5G"
SHARE_TO_FREE = 0.2  # so that a full cache is not measured again after each run
LEAST_SIZE = 2**16  # what a folder counts for, which bounds their number
ABANDONED_AFTER_S = 3600  # a folder with no size by then is that of a killed command


def size_limit() -> int:
    return size_from_variable("JAXREPRO_OUTPUTS_LIMIT", DEFAULT_LIMIT)


def outputs_dir() -> Path:
    """Give the folder that keeps, for each run, what later runs are compared with."""
    return paths.cache_dir() / "outputs"


def written_dir() -> Path:
    """Give the folder that keeps the files which each run wrote."""
    return paths.cache_dir() / "written"


def new_folder(parent: Path, run_id: str) -> Path:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's data
    (folder := parent / run_id).mkdir()
    return folder


def account_for(*folders: Path) -> None:
    """Add a run's finished folders to the total, and make room if that passes the limit."""
    sizes = [max(folder_size(folder, set()), LEAST_SIZE) for folder in folders]
    for folder, size in zip(folders, sizes, strict=True):
        (folder / "size").write_text(str(size))
    tally, limit = paths.cache_dir() / "outputs.size", size_limit()
    with lock(tally.with_suffix(".lock")):
        try:
            total = int(tally.read_text()) + sum(sizes)
        except (OSError, ValueError):
            total = prune(limit)
        tally.write_text(str(total if total <= limit else prune(int(limit * (1 - SHARE_TO_FREE)))))


def prune(limit: int) -> int:
    """Remove the least recently used until the rest fit, and return the size of those.

    Written files go first, since a search that is under way may still need the outputs.
    """
    found, total = [], 0
    for order, parent in enumerate((outputs_dir(), written_dir())):
        for folder in parent.glob("*"):
            with contextlib.suppress(OSError, ValueError):  # another command may be removing it
                age_s = time.time() - folder.stat().st_mtime
                if (folder / "size").exists():
                    found.append((order, age_s, int((folder / "size").read_text()), folder))
                elif age_s > ABANDONED_AFTER_S:
                    remove_folder(folder)
    for *_, size, folder in sorted(found):
        if total + size <= limit:
            total += size
        else:
            remove_folder(folder)
    return total
