"""Try the things that jaxrepro relies on, and say what each shortfall costs."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jaxrepro.envs.cache import size_limit
from jaxrepro.envs.environment import existing_environment
from jaxrepro.envs.pythons import installed
from jaxrepro.envs.releases.index import uploads
from jaxrepro.envs.releases.table import PINNED_PYTHON, load_table
from jaxrepro.programs.endings import Kind
from jaxrepro.programs.targets import load_script
from jaxrepro.run.close_look import run_and_look
from jaxrepro.run.job import Job, Overrides
from jaxrepro.run.variables import tuning_in_shell
from jaxrepro.system import paths
from jaxrepro.system.accelerators import nvidia_driver
from jaxrepro.system.errors import Trouble
from jaxrepro.system.machine import processor_text, this_machine
from jaxrepro.system.processes.protection import NOT_PROTECTED, Way, protection_in
from jaxrepro.system.processes.scratch import scratch_folder
from jaxrepro.system.units import GIB, format_size

_DEADLOCK = "import threading\nthreading.Event().wait()\n"


@dataclass(frozen=True)
class Checkup:
    check: str
    status: Literal["ok", "limited", "broken"]
    detail: str


def _folder(check: str, folder: Path, wanted: int, advice: str) -> Checkup:
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return Checkup(check, "broken", f"cannot write to {folder}. {advice}")
    free = shutil.disk_usage(nearest).free
    detail = f"{folder}, {format_size(free)} free"
    return (
        Checkup(check, "ok", detail)
        if free > wanted
        else Checkup(check, "limited", f"{detail}. {advice}")
    )


def _python(minor: str, needed_for: str) -> Checkup:
    if found := next(installed(minor), None):
        return Checkup(f"python {minor}", "ok", str(found.path))
    detail = f"not found; {needed_for}. A run tries to fetch it with conda or uv"
    return Checkup(f"python {minor}", "limited", detail)


def _index() -> Checkup:
    try:
        newest = max(
            u.version for u in uploads("jax") if not u.yanked and not u.version.is_prerelease
        )
    except Trouble as trouble:
        return Checkup(
            "index", "limited", f"{trouble.cause} Cached releases and --python still work"
        )
    table = load_table()
    if str(newest) not in (table.releases[-1].version, *table.unavailable):
        return Checkup(
            "index", "limited", f"jax {newest} is new: run `jaxrepro releases --refresh`"
        )
    return Checkup("index", "ok", f"reachable; the newest jax is {newest}")


def _files() -> Checkup:
    protection = protection_in(Path.cwd())
    if protection.way is Way.VIEW:
        return Checkup("files", "ok", "each run gets a private view of all files, in a namespace")
    why = f"There is no private view here: {protection.why_not_better}"
    if not protection.is_whole:
        return Checkup("files", "limited", f"not protected. {NOT_PROTECTED} {why}")
    copied = "the files that it uses" if protection.way is Way.COPY else "this folder"
    detail = f"each run gets a private copy of {copied}, and Landlock refuses writes outside it"
    return Checkup("files", "ok" if protection.way is Way.COPY else "limited", f"{detail}. {why}")


def _trial_deadlock() -> Iterator[Checkup]:
    with scratch_folder() as folder:
        script = Path(folder, "deadlock.py")
        script.write_text(_DEADLOCK)
        installation, limit = existing_environment(sys.executable), Overrides(timeout_s=6)
        try:
            job = Job(load_script(script, "script"), installation, overrides=limit)
            record = run_and_look(job, threading.Event())
        except Trouble as trouble:
            yield Checkup("runs", "broken", trouble.cause)
            return
    if record["kind"] == Kind.DEADLOCK:
        yield Checkup("deadlocks", "ok", "a trial deadlock was called without the timeout")
    else:
        yield Checkup("deadlocks", "limited", "; ".join(record["notes"]) or "the timeout decides")
    if record["stacks"]:
        yield Checkup("stacks", "ok", "Python stacks of every thread, without ptrace")
    else:
        yield Checkup("stacks", "limited", "the trial hang gave no stacks")
    if record.get("native"):
        yield Checkup("native", "ok", "triage can give the native stacks of a hang")
    else:
        yield Checkup("native", "limited", "; ".join(record["notes"][-1:]) or "no native stacks")


def examine() -> Iterator[Checkup]:
    machine = this_machine()
    hardware = f"{processor_text(machine)}, {machine['cores']} cores, {machine['memory_gb']} GB"
    yield Checkup("machine", "ok", f"{machine['os']} {machine['arch']}, {hardware}")
    if machine["gpus"]:
        driver = nvidia_driver() or "of an unknown version"
        yield Checkup("gpu", "ok", f"{', '.join(machine['gpus'])}; driver {driver}")
    else:
        yield Checkup("gpu", "limited", "none; configurations that need one are skipped")
    advice = "Set JAXREPRO_CACHE to another disk"
    yield _folder("cache", paths.cache_dir(), min(size_limit(), 8 * GIB), advice)
    yield _folder("results", paths.results_dir(), GIB // 10, "Use --results")
    yield _python(PINNED_PYTHON, "the releases' pins are for it")
    yield _python("3.9", "only fork_old_openblas needs it")
    yield _index()
    yield _files()
    yield from _trial_deadlock()
    if shutil.which("gdb"):
        yield Checkup("gdb", "ok", "triage can give the native stack of a crash")
    else:
        yield Checkup("gdb", "limited", "not installed; triage gives only Python stacks of a crash")
    if names := ", ".join(tuning_in_shell()):
        yield Checkup("shell", "limited", f"{names} will reach your scripts, but not reproducers")
