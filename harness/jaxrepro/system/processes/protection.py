"""Choose how a run is kept from changing the user's files, by trying what this machine allows."""

import functools
import marshal
import os
import stat
import sys
import threading
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from jaxrepro.system.errors import Interrupted, Trouble, UsageError
from jaxrepro.system.processes._jaxrepro_files import landlock
from jaxrepro.system.processes._jaxrepro_files.plan import Notes, Plan
from jaxrepro.system.processes.scratch import scratch_folder
from jaxrepro.system.processes.supervised import SupervisedProcess

CHOICE = "JAXREPRO_FILES"
TRIAL_S = 60
NOT_PROTECTED = (
    "Each run gets a copy of this folder, but this machine cannot stop it from changing your other "
    "files: those that it reaches by a full path or a link, your home folder, hidden folders, and "
    "all past the folder's first 200 MB or 3,000 entries."
)
_TRIAL = ["/bin/sh", "-c", ":"]
_choosing = threading.Lock()


class Way(StrEnum):
    VIEW = "view"
    COPY = "copy"
    PLAIN_COPY = "plain copy"  # made beforehand, where the keeper cannot watch system calls


@dataclass(frozen=True)
class Protection:
    way: Way
    why_not_better: str = ""

    @property
    def is_whole(self) -> bool:
        return self.way is not Way.PLAIN_COPY or landlock.version() >= landlock.FIRST_WITH_TRUNCATE


class CausedByProtection(Trouble):
    """The run went otherwise than it would have on the real files, so it has no verdict."""


def plan_for(way: Way, scratch: Path, outlets: tuple[Path, ...] = ()) -> Plan:
    """The run really writes in `scratch` and the `outlets`, and nowhere else."""
    return Plan(
        way=way.value,
        workshop=str(scratch / ("layers" if way is Way.VIEW else "root")),
        outlets=[os.path.realpath(folder) for folder in (scratch, *outlets)],
        unchanging=[],
        confines_signals=False,
        notes=str(scratch / "notes"),
    )


def notes_of(plan: Plan) -> Notes:
    """What the keeper saw of a run that has ended."""
    if not (file := Path(plan["notes"])).exists():
        return Notes(stamps=None, layers={}, changed=[])
    notes: Notes = marshal.loads(file.read_bytes())
    return notes


def _obstacle_to(way: Way, folder: Path) -> str:
    """Empty if a trial run in that folder works."""
    with scratch_folder() as scratch:
        workshop = Path((plan := plan_for(way, scratch))["workshop"])
        workshop.mkdir()
        cwd = folder if way is Way.VIEW else workshop
        try:
            with SupervisedProcess(_TRIAL, {}, cwd, lambda *_: None, scratch, plan=plan) as trial:
                ending = trial.wait(TRIAL_S)
        except Interrupted:
            raise
        except Trouble as trouble:
            return f"the system refuses it ({trouble.cause.partition(': ')[2].rstrip('.')})"
        if ending is None or ending.refusal or ending.status:
            return f"a trial run {ending.refusal if ending and ending.refusal else 'failed'}"
        has_a_layer = any(map(folder.is_relative_to, notes_of(plan)["layers"]))
    if way is Way.VIEW and not has_a_layer and os.access(folder, os.W_OK):
        return "the folder can have no private layer, as when another disk is mounted inside it"
    return ""


def _obstacle_to_a_view(folder: Path) -> str:
    status = folder.stat()
    is_foreign = (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())
    if (
        is_foreign
        and os.geteuid()
        and not status.st_mode & stat.S_ISVTX
        and os.access(folder, os.W_OK)
    ):
        return "the folder belongs to another user or group"
    return _obstacle_to(Way.VIEW, folder)


@functools.cache
def _best_for(folder: Path, wanted: str) -> Protection:
    if sys.platform != "linux":
        return Protection(Way.PLAIN_COPY, "this is not Linux")
    if not os.path.isdir("/proc/self"):
        return Protection(Way.PLAIN_COPY, "there is no /proc")
    no_view = f"{CHOICE} asks for a copy" if wanted == Way.COPY else _obstacle_to_a_view(folder)
    if not no_view:
        return Protection(Way.VIEW)
    no_copy = _obstacle_to(Way.COPY, folder) if landlock.version() else "there is no Landlock"
    if not no_copy:
        return Protection(Way.COPY, no_view)
    return Protection(Way.PLAIN_COPY, "; ".join(dict.fromkeys((no_view, no_copy))))


def protection_in(folder: Path) -> Protection:
    """The best way for a program that runs in this folder."""
    if (wanted := os.environ.get(CHOICE, "")) not in ("", Way.COPY):
        raise UsageError(f"{CHOICE}={wanted} is not understood.", "Set it to copy, or unset it.")
    with _choosing:
        return _best_for(folder, wanted)
