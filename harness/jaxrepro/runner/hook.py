"""Our side of child/sitecustomize.py: switch it on, ask it for stacks, read what it wrote."""

import ast
import contextlib
import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jaxrepro.corpus.facts import Config
from jaxrepro.runner import procfs

HOOK_DIR = Path(__file__).with_name("child")
# A real-time signal, because scripts and schedulers have uses for SIGUSR1 and SIGUSR2.
DUMP_SIGNAL = int(getattr(signal, "SIGRTMAX", signal.SIGUSR2 + 2)) - 2
DUMP_PATIENCE_S = 3.0
# Among the options: flags to add once jax is imported, after the script has set its own.
LATE_XLA_FLAGS = "XLA_FLAGS"
NO_JAX_IMPORT = "it never imported jax, so no option was set"
CHANGED_BY_SCRIPT = "the script itself changed"
_MAX_LOG = 4 * 2**20


def with_hook(variables: Mapping[str, str], folder: Path, config: Config) -> dict[str, str]:
    search_path = filter(None, (str(HOOK_DIR), variables.get("PYTHONPATH")))
    return dict(
        variables,
        PYTHONPATH=os.pathsep.join(search_path),
        JAXREPRO_RUN_DIR=str(folder),
        JAXREPRO_DUMP_SIGNAL=str(DUMP_SIGNAL),
        JAXREPRO_OPTIONS=ascii(config.options),
        JAXREPRO_STATED=" ".join(config.env),
    )


@dataclass
class ProcessLog:
    """What one Python process of the run left behind."""

    folder: Path
    pid: int
    facts: dict[str, Any] = field(default_factory=dict)

    def text(self, suffix: str) -> str:
        try:
            with (self.folder / f"{self.pid}.{suffix}").open(errors="replace") as file:
                return file.read(_MAX_LOG)
        except OSError:
            return ""


def read_logs(folder: Path) -> list[ProcessLog]:
    """In the order in which the processes started."""
    logs = []
    for path in folder.glob("*.events"):
        log = ProcessLog(folder, int(path.stem))
        for line in log.text("events").splitlines():
            with contextlib.suppress(ValueError, SyntaxError):  # cut short by a kill
                log.facts |= ast.literal_eval(line)
        logs.append(log)
    return sorted(logs, key=lambda log: log.facts.get("started", 0))


def notes_on_settings(logs: list[ProcessLog], config: Config) -> Iterator[str]:
    """Say so when what the record names was not what was in force."""
    if config.options and not any("jax_file" in log.facts for log in logs):
        yield NO_JAX_IMPORT
    if changed := sorted({name for log in logs for name in log.facts.get("changed", ())}):
        yield f"{CHANGED_BY_SCRIPT} {', '.join(changed)}"


def _still_in_their_session(folder: Path) -> list[int]:
    """Without /proc, the session tells a process of the run from a stranger with a reused id."""
    found = []
    for log in read_logs(folder):
        with contextlib.suppress(OSError):
            if not log.facts.get("finished") and os.getsid(log.pid) == log.facts.get("session"):
                found.append(log.pid)
    return found


def request_stacks(folder: Path, pids: list[int], pause: Callable[[float], object]) -> None:
    """Make each Python process dump its threads, and wait until all have."""
    dumps = []
    for pid in pids if procfs.available() else _still_in_their_session(folder):
        dump = folder / f"{pid}.dump"
        with contextlib.suppress(OSError):
            # Without our handler the signal would kill it.
            handles = not procfs.available() or DUMP_SIGNAL in procfs.caught_signals(pid)
            if dump.exists() and handles:
                os.kill(pid, DUMP_SIGNAL)
                os.kill(pid, signal.SIGCONT)
                dumps.append(dump)
    deadline, before = time.monotonic() + DUMP_PATIENCE_S, None
    while dumps and time.monotonic() < deadline:
        pause(0.05)
        sizes = [dump.stat().st_size for dump in dumps]
        if all(sizes) and sizes == before and not _any_dumping(pids):
            return
        before = sizes


def _any_dumping(pids: list[int]) -> bool:
    """A thread blocks the signal while it is in the handler; a starved one can be there long."""
    for pid in pids:
        with contextlib.suppress(OSError):
            for tid in procfs.thread_ids(pid):
                if procfs.signal_set(f"{pid}/task/{tid}", "SigBlk") == {DUMP_SIGNAL}:
                    return True
    return False
