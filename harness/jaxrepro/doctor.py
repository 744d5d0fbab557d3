"""Try the things that jaxrepro relies on, and say what each shortfall costs."""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jaxrepro import paths
from jaxrepro.corpus.targets import load_script
from jaxrepro.endings import Kind
from jaxrepro.environments.cache import size_limit
from jaxrepro.environments.environment import existing_environment
from jaxrepro.environments.pythons import installed
from jaxrepro.errors import Trouble
from jaxrepro.machine import processor_text, this_machine
from jaxrepro.releases.index import uploads
from jaxrepro.releases.table import PINNED_PYTHON, load_table
from jaxrepro.runner.close_look import run_and_look
from jaxrepro.runner.job import Job, Overrides
from jaxrepro.runner.variables import tuning_in_shell
from jaxrepro.units import GIB, format_size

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


def _trial_deadlock() -> Iterator[Checkup]:
    with tempfile.TemporaryDirectory() as folder:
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
        yield Checkup("gpu", "ok", ", ".join(machine["gpus"]))
    else:
        yield Checkup("gpu", "limited", "none; configurations that need one are skipped")
    advice = "Set JAXREPRO_CACHE to another disk"
    yield _folder("cache", paths.cache_dir(), min(size_limit(), 8 * GIB), advice)
    yield _folder("results", paths.results_dir(), GIB // 10, "Use --results")
    yield _python(PINNED_PYTHON, "the releases' pins are for it")
    yield _python("3.9", "only fork_old_openblas needs it")
    yield _index()
    yield from _trial_deadlock()
    if shutil.which("gdb"):
        yield Checkup("gdb", "ok", "triage can give the native stack of a crash")
    else:
        yield Checkup("gdb", "limited", "not installed; triage gives only Python stacks of a crash")
    if names := ", ".join(tuning_in_shell()):
        yield Checkup("shell", "limited", f"{names} will reach your scripts, but not reproducers")
