"""Read the stacks of a living process from outside, with pystack. It needs the right to ptrace."""

import importlib.util
import sys
import threading

from jaxrepro.processes.supervised import Finished, run_tool
from jaxrepro.verdict.native import python_frames_by_thread
from jaxrepro.verdict.stacks import Frame

PATIENCE_S = 60


def is_installed() -> bool:
    return importlib.util.find_spec("pystack") is not None


def run_pystack(pid: int, mode: str, stop: threading.Event | None = None) -> Finished:
    command = [sys.executable, "-P", "-m", "pystack", "--no-color", "remote", mode, str(pid)]
    return run_tool(command, stop=stop, timeout_s=PATIENCE_S)


def python_frames(pid: int) -> dict[int, list[Frame]]:
    """By thread id, and empty if they cannot be read. The process is not disturbed at all."""
    return python_frames_by_thread(run_pystack(pid, "--no-block").stdout) if is_installed() else {}
