"""Notice that the package index has a newer jax than the table, without waiting for the index.

The index's answer is kept in the cache. Once that is a day old, this module runs as a process
beside the command to renew it. A thread would not do, since one that waits cannot be ended.
"""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from packaging.version import Version

from jaxrepro.envs.releases.index import is_offline, uploads
from jaxrepro.envs.releases.spec import on_latest
from jaxrepro.envs.releases.table import ReleaseTable
from jaxrepro.system import paths
from jaxrepro.system.errors import Trouble
from jaxrepro.system.hashing import digest
from jaxrepro.system.processes.indexes import default_index, extra_indexes

FRESH_FOR_S = 24 * 3600


def answer_file() -> Path:
    """Name the file for the index's answer. Each set of indexes has one, since a mirror may lag."""
    return paths.cache_dir() / f"newest_jax_{digest(default_index(), extra_indexes())}.txt"


def _is_fresh(file: Path) -> bool:
    with contextlib.suppress(OSError):
        return 0 <= time.time() - file.stat().st_mtime < FRESH_FOR_S
    return False


def _notice(table: ReleaseTable) -> str | None:
    newest, latest = Version(answer_file().read_text()), table.releases[-1].version
    if newest <= Version(latest) or str(newest) in table.unavailable:
        return None
    return (
        f"jax {newest} is out, but `latest` and `all` end at {latest}. "
        f"Name {newest} to use it, or add it with `jaxrepro releases --refresh`."
    )


@contextlib.contextmanager
def _renewing() -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def mentioning_a_newer_release(say: Callable[[str], None]) -> Iterator[None]:
    """Say at the end, once, if `latest` or `all` was used inside and the index has a newer jax."""
    used: list[ReleaseTable] = []
    # Nothing that goes wrong here, in the cache or in the user's settings, may fail the command.
    harmlessly = contextlib.suppress(Exception)
    with contextlib.ExitStack() as stack:

        def note(table: ReleaseTable) -> None:
            with harmlessly:
                if not (used or is_offline() or _is_fresh(answer_file())):
                    stack.enter_context(_renewing())
            used.append(table)

        stack.callback(on_latest.reset, on_latest.set(note))
        yield
    with harmlessly:
        if used and (notice := _notice(used[-1])):
            say(notice)


def _end_with_the_command() -> None:
    """Exit when the command's end of the pipe closes, as it does even if it is killed."""
    os.read(0, 1)
    os._exit(0)


def _renew() -> None:
    file = answer_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        usable = (u.version for u in uploads("jax") if not (u.yanked or u.version.is_prerelease))
        paths.write_atomically(file, str(max(usable, default="")))
    except Trouble:
        file.touch()  # the last answer stands, and the index is left alone for a day


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    _renew()
