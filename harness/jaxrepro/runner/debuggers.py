"""Get native stacks: pystack for a process that is alive, gdb for one that will crash."""

import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.runner import pystack
from jaxrepro.verdict.native import NativeStack, parse_pystack
from jaxrepro.verdict.stacks import Stack

MAX_PROCESSES = 8
NO_PTRACE = (
    "Native stacks need the right to ptrace: run as root, set kernel.yama.ptrace_scope to 0, "
    "or give a container SYS_PTRACE."
)


@dataclass
class Look:
    python: list[Stack] = field(default_factory=list)
    native: list[NativeStack] = field(default_factory=list)
    advice: str = ""  # what would give more


def look_at(pids: list[int], stop: threading.Event | None = None) -> Look:
    """Each process is paused while it is read, and goes on afterwards."""
    look = Look()
    if not pystack.is_installed():
        return Look(advice="Native stacks need pystack, which exists for Linux only.")
    for pid in pids[:MAX_PROCESSES]:
        finished = pystack.run_pystack(pid, "--native-all", stop)
        process = look.native[-1]["process"] + 1 if look.native else 0
        python, native = parse_pystack(finished.stdout, process, pid)
        look.python += python
        look.native += native
        if not native and not look.advice:
            denied = "not permitted" in finished.stderr or "ermission" in finished.stderr
            said = " ".join(finished.stderr.split())[:200]
            look.advice = NO_PTRACE if denied else f"pystack could not read a process: {said}"
    return look if not look.native else Look(look.python, look.native)


def gdb_wrapper(log: Path) -> tuple[str, ...] | None:
    """Runs a command up to its fatal signal and writes the stacks, with no core file."""
    if (gdb := shutil.which("gdb")) is None:
        return None
    settings = ("set debuginfod enabled off", "set auto-load off", "set disable-randomization off")
    steps = (
        "handle SIGPIPE SIGUSR1 SIGUSR2 nostop noprint pass",
        "run",
        f"set logging file {log}",
        "set logging redirect on",
        "set logging on",
        "set print frame-arguments none",
        "thread",
        "thread apply all bt 40",
    )
    early = (word for setting in settings for word in ("-iex", setting))
    return (
        gdb,
        "-batch",
        "-nx",
        *early,
        *(word for step in steps for word in ("-ex", step)),
        "--args",
    )
