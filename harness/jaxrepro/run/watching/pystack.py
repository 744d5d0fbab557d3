"""Read the stacks of a living process from outside, with pystack. It needs the right to ptrace."""

import importlib.util
import sys
import threading

from jaxrepro.run.verdict.native import python_frames_by_thread
from jaxrepro.run.verdict.stacks import Frame
from jaxrepro.system.processes.supervised import Finished, run_tool

PATIENCE_S = 60


def is_installed() -> bool:
    return importlib.util.find_spec("pystack") is not None


def run_pystack(pid: int, mode: str, stop: threading.Event | None = None) -> Finished:
    command = [sys.executable, "-P", "-m", "pystack", "--no-color", "remote", mode, str(pid)]
    return run_tool(command, stop=stop, timeout_s=PATIENCE_S)


def python_frames(pid: int) -> dict[int, list[Frame]]:
    """Read Python's frames by thread id, without disturbing the process. Empty if that fails."""
    return python_frames_by_thread(run_pystack(pid, "--no-block").stdout) if is_installed() else {}
