"""Look at a job that is already stuck, and leave it running."""

import contextlib
import os
import re
import time
from pathlib import Path

from jaxrepro.diagnose.known_bugs.by_failure import known_bugs
from jaxrepro.diagnose.known_bugs.diagnosis import Scene
from jaxrepro.diagnose.symptoms.seen_failure import SeenFailure
from jaxrepro.diagnose.triage.case import Case
from jaxrepro.envs.environment import packages_in
from jaxrepro.programs.endings import Outcome
from jaxrepro.run.privacy.scrub import Scrubber
from jaxrepro.run.privacy.stacks import tidy_stack
from jaxrepro.run.verdict.deadlock import activity_of, is_busy
from jaxrepro.run.verdict.outcome import Evidence, StopReason, decide
from jaxrepro.run.verdict.stacks import Stack
from jaxrepro.run.watching import procfs
from jaxrepro.run.watching.debuggers import look_at
from jaxrepro.run.watching.proof import DeadlockProof
from jaxrepro.run.watching.reasons_to_wake import uses_accelerator
from jaxrepro.run.watching.sampler import take_sample
from jaxrepro.run.watching.watch import TICK_S
from jaxrepro.system.errors import Trouble, UsageError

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
    has_accelerator = False
    with contextlib.suppress(OSError):
        has_accelerator = any(map(uses_accelerator, pids))
    scene = Scene(
        Outcome.HANG,
        verdict.kind,
        "",
        _jax_in(pids),
        stacks,
        look.native,
        activity_of(samples, pid),
        has_accelerator,
    )
    case = Case(f"process {pid}", SeenFailure(scene=scene), known=known_bugs(scene))
    if is_deadlock:
        return case
    return case.with_notes("It is not deadlocked: a look this short cannot tell slow from stuck.")
