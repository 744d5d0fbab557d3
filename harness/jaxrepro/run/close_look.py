"""A run whose record also has native stacks, if it hangs or crashes."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from jaxrepro.envs.spec import EnvSpec
from jaxrepro.programs.endings import Kind, Outcome
from jaxrepro.run.job import Job
from jaxrepro.run.probe import Probe
from jaxrepro.run.record import Record
from jaxrepro.run.run_job import run_job
from jaxrepro.run.turns import Seat
from jaxrepro.run.verdict.deadlock import activity_of
from jaxrepro.run.verdict.native import parse_gdb
from jaxrepro.run.verdict.samples import Activity
from jaxrepro.run.verdict.stacks import is_in_jax
from jaxrepro.run.watching.debuggers import NO_PTRACE, Look, gdb_wrapper, look_at
from jaxrepro.run.watching.pystack import python_frames
from jaxrepro.run.watching.watch import Watched
from jaxrepro.system.errors import Cancelled
from jaxrepro.system.processes.scratch import scratch_folder

GDB_TRIES, MORE_LOOKS = 3, 5
GDB_START_S = 60


def _add_crash_stacks(record: Record, job: Job, stop: threading.Event) -> str:
    """Crash it again under gdb. Returns what would give more, if that gave nothing."""
    with scratch_folder() as folder:
        log = Path(folder, "gdb.txt")
        if (wrapper := gdb_wrapper(log)) is None:
            return "Install gdb to get the native stack of the crash."
        slower = job.with_overrides(timeout_s=job.limits.timeout_s + GDB_START_S)
        for _ in range(GDB_TRIES):
            log.unlink(missing_ok=True)
            output = run_job(slower, stop, probe=Probe(wrapper, {"SHELL": "/bin/sh"}, (folder,)))[
                "output"
            ]
            if native := parse_gdb(log.read_text(errors="replace") if log.exists() else ""):
                record["native"] = native
                return ""
            if "ptrace" in output:
                return NO_PTRACE
    return "No native stack: under gdb, which follows only the first process, it did not crash."


def _leaves_its_computation(look: Look, pid: int) -> bool:
    """Tell a loop of short computations from one long one, by looking a few times more."""
    innermost = [frame for stack in look.python[:1] for frame in stack["frames"][:1]]
    if not any(is_in_jax(frame) and "compile" not in frame["function"] for frame in innermost):
        return False
    stacks = filter(None, (python_frames(pid).get(pid) for _ in range(MORE_LOOKS)))
    first = next(stacks, None)
    return any(stack != first for stack in stacks)


def run_and_look(
    job: Job,
    stop: threading.Event,
    on_build: Callable[[EnvSpec], None] = lambda spec: None,
    probe: Probe | None = None,
    seat: Seat | None = None,
) -> Record:
    """Run a job, and get native stacks if it hangs or crashes.

    Where native stacks cannot be had, the record's last note says what would give them.
    """
    looks: list[tuple[Look, Activity]] = []

    def on_stuck(watched: Watched) -> None:
        if watched.stopped_for != "memory" and watched.pids:  # it must not go on growing
            activity = activity_of(list(watched.samples), watched.pids[0])
            with contextlib.suppress(Cancelled):
                look = look_at(watched.pids, stop)
                moves = activity == "running" and _leaves_its_computation(look, watched.pids[0])
                looks.append((look, "moving" if moves else activity))

    probe = replace(probe or Probe(), on_stuck=on_stuck)
    record, advice = run_job(job, stop, on_build, probe, seat), ""
    for look, activity in looks:
        # pystack and faulthandler looked at different moments.
        both = filter(None, (look.python, record["stacks"]))
        lines = {tuple(frame["line"] for frame in stacks[0]["frames"]) for stacks in both}
        moved = record["kind"] == Kind.BUSY and len(lines) > 1
        record["native"], record["main_thread"] = look.native, "moving" if moved else activity
        advice = look.advice
    if record["outcome"] is Outcome.CRASH and record["kind"] != Kind.MEMORY:
        with contextlib.suppress(Cancelled):
            advice = _add_crash_stacks(record, job, stop)
    record["notes"] += filter(None, [advice])
    return record
