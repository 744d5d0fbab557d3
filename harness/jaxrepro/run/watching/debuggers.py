"""Get native stacks: pystack for a process that is alive, gdb for the rest and for a crash."""

import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path

from jaxrepro.run.verdict.native import (
    NativeStack,
    gdb_frames_by_thread,
    lacks_native_frames,
    parse_pystack,
)
from jaxrepro.run.verdict.stacks import Stack
from jaxrepro.run.watching import pystack
from jaxrepro.system.processes.supervised import run_tool

MAX_PROCESSES = 8
NO_PTRACE = (
    "Native stacks need the right to ptrace: run as root, set kernel.yama.ptrace_scope to 0, "
    "or give a container SYS_PTRACE."
)
_GDB_SETTINGS = (
    "set debuginfod enabled off",
    "set auto-load off",
    "set disable-randomization off",
    "set print frame-arguments none",
)
_ALL_STACKS = "thread apply all bt 40"


@dataclass
class Look:
    python: list[Stack] = field(default_factory=list)
    native: list[NativeStack] = field(default_factory=list)
    advice: str = ""  # what would give more


def _gdb(*steps: str) -> tuple[str, ...] | None:
    if (gdb := shutil.which("gdb")) is None:
        return None
    early = (word for setting in _GDB_SETTINGS for word in ("-iex", setting))
    return (gdb, "-batch", "-nx", *early, *(word for step in steps for word in ("-ex", step)))


def _frames_from_gdb(pid: int, stop: threading.Event | None) -> dict[int, list[str]]:
    if (command := _gdb(f"attach {pid}", _ALL_STACKS, "detach")) is None:
        return {}
    return gdb_frames_by_thread(run_tool(command, stop=stop, timeout_s=pystack.PATIENCE_S).stdout)


def look_at(pids: list[int], stop: threading.Event | None = None) -> Look:
    """Read the stacks of these processes. Each is paused while it is read, and then goes on."""
    look = Look()
    if not pystack.is_installed():
        return Look(advice="Native stacks need pystack, which exists for Linux only.")
    for pid in pids[:MAX_PROCESSES]:
        finished = pystack.run_pystack(pid, "--native-all", stop)
        process = look.native[-1]["process"] + 1 if look.native else 0
        from_gdb = _frames_from_gdb(pid, stop) if lacks_native_frames(finished.stdout) else {}
        python, native = parse_pystack(finished.stdout, process, pid, from_gdb)
        look.python += python
        look.native += native
        if not native and not look.advice:
            denied = "not permitted" in finished.stderr or "ermission" in finished.stderr
            said = " ".join(finished.stderr.split())[:200]
            look.advice = NO_PTRACE if denied else f"pystack could not read a process: {said}"
    return look if not look.native else Look(look.python, look.native)


def gdb_wrapper(log: Path) -> tuple[str, ...] | None:
    """Runs a command up to its fatal signal and writes the stacks, with no core file."""
    command = _gdb(
        "handle SIGPIPE SIGUSR1 SIGUSR2 nostop noprint pass",
        "run",
        f"set logging file {log}",
        "set logging redirect on",
        "set logging on",
        "thread",
        _ALL_STACKS,
    )
    return command and (*command, "--args")
