"""Look at a job that is already stuck, and leave it running."""

import contextlib
import os
import re
import time
from pathlib import Path

from jaxrepro.endings import Outcome
from jaxrepro.environments.environment import packages_in
from jaxrepro.errors import Trouble, UsageError
from jaxrepro.runner import procfs
from jaxrepro.runner.debuggers import look_at
from jaxrepro.runner.proof import DeadlockProof
from jaxrepro.runner.sampler import take_sample
from jaxrepro.runner.scrub import Scrubber
from jaxrepro.runner.tidy import tidy_stack
from jaxrepro.runner.watch import TICK_S
from jaxrepro.triage.case import Case
from jaxrepro.triage.diagnosis import Scene, diagnose
from jaxrepro.triage.known import known_bugs
from jaxrepro.verdict.deadlock import activity_of, is_busy
from jaxrepro.verdict.outcome import Evidence, StopReason, decide
from jaxrepro.verdict.stacks import Stack

SAMPLES = 10


def _tree(pid: int) -> list[int]:
    if not procfs.available():
        raise UsageError("--pid needs Linux's /proc.", "Triage the script instead.")
    try:
        owner = os.stat(f"/proc/{pid}").st_uid
    except OSError:
        raise UsageError(f"There is no process {pid}.", "`ps -u $USER` lists yours.") from None
    if os.geteuid() not in (0, owner):
        raise UsageError(f"Process {pid} is not yours.", "Give the id of one of your own jobs.")
    ourselves = {os.getpid(), *procfs.descendants(os.getpid())}
    return [each for each in (pid, *procfs.descendants(pid)) if each not in ourselves]


def _jax_in(pids: list[int]) -> str | None:
    for pid in pids:
        with contextlib.suppress(OSError):
            for mapping in procfs.mappings(pid):
                if found := re.match(r"(.*)/jaxlib/", mapping.path):
                    return packages_in(Path(found[1])).get("jax")
    return None


def examine_job(pid: int) -> Case:
    pids, samples = _tree(pid), []
    for _ in range(SAMPLES):
        samples.append(take_sample(pids))
        time.sleep(TICK_S)
    is_deadlock = DeadlockProof(list).holds(samples)
    look = look_at(pids)
    if not look.python:
        raise Trouble(f"No Python stacks could be read from process {pid}.", look.advice)
    stacks: list[Stack] = [tidy_stack(stack, Scrubber()) for stack in look.python]
    finished = any(frame["function"] == "_shutdown" for frame in stacks[0]["frames"])
    stopped_for: StopReason = "deadlock" if is_deadlock else "timeout"
    verdict = decide(Evidence(None, stopped_for, is_busy(samples), finished, stacks=stacks))
    scene = Scene(
        Outcome.HANG,
        verdict.kind,
        "",
        _jax_in(pids),
        stacks,
        look.native,
        activity_of(samples, pid),
    )
    case = Case(f"process {pid}", scene=scene, diagnosis=diagnose(scene), known=known_bugs(scene))
    if stopped_for != "deadlock":
        case.notes.append("It is not deadlocked: a look this short cannot tell slow from stuck.")
    return case
