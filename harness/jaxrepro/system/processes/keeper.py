"""The process that stands between the harness and each command, and ends all that it started.

The harness cannot clean up after its own SIGKILL, so this does: its stdin is a pipe that only
the harness holds, and the end of that pipe is the order to kill. As a subreaper it inherits
every orphan, also those that left the command's session.

For a program of the user's, it also protects their files: see _jaxrepro_files.

It is run as a file with `python -I -S`, once per run, so it imports little. warm_keeper.py uses it
on Pythons as old as 3.9.
"""

from __future__ import annotations

import contextlib
import ctypes
import marshal
import os
import resource
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from jaxrepro.system.processes._jaxrepro_files.plan import Plan
    from jaxrepro.system.processes._jaxrepro_files.protector import Protector

ORDER, SIZE_BYTES = b"o", 8  # an order is this mark, a size, and that many bytes
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
GRACE_S = 0.2  # lets helpers such as multiprocessing's resource tracker finish by themselves
TIDY_S = 3.0
GIVE_UP_S = 10.0  # a process stuck in a driver, or run through sudo, cannot be killed


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _read_exactly(size: int) -> bytes:
    """Read with no buffer, which could swallow the order to kill."""
    data = b""
    while len(data) < size:
        if not (more := os.read(0, size - len(data))):
            os._exit(0)
        data += more
    return data


def _helper(name: str) -> Any:
    """Import a module of _jaxrepro_files. Most keepers, such as uv's, need none."""
    sys.path.insert(0, os.path.dirname(__file__))
    try:
        return __import__(f"_jaxrepro_files.{name}", fromlist=[name])
    finally:
        del sys.path[0]


def next_order() -> tuple[list[str], dict[str, str], str, str, Plan | None]:
    """The command, its variables, its folder, its scratch folder and the plan for its files."""
    while _read_exactly(1) != ORDER:
        pass
    argv, env, cwd, scratch, plan = marshal.loads(_read_exactly(int(_read_exactly(SIZE_BYTES))))
    return argv, env, cwd, scratch, plan


def _become_the_command(keeper: int, cwd: str, protector: Protector | None) -> None:
    os.setsid()
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != keeper:
        os._exit(1)
    os.dup2(nothing := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(nothing)
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    if protector:
        protector.confine()
    os.chdir(cwd)


def cannot_start(report: int, error: Exception) -> None:
    send(report, {"cannot_start": str(error)})
    os._exit(127)


def send(report: int, facts: dict[str, object]) -> None:
    with contextlib.suppress(OSError):  # the harness may be dead
        os.write(report, repr(facts).encode() + b"\n")


def reap(statuses: dict[int, int]) -> bool:
    """Collect the children that ended, and say whether any are left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def children() -> list[int]:
    found, me = [], os.getpid()
    for name in os.listdir("/proc") if os.path.isdir("/proc") else []:
        if name.isdigit():
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == me:
                    found.append(int(name))
    return found


def is_resource_tracker(pid: int) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as command:
        return b".resource_tracker import main" in command.read()
    return False


def signal_group(root: int, number: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(root, number)


def kill_everything(root: int, statuses: dict[int, int], pause: Callable[[float], object]) -> None:
    """Kill the whole tree. Python's resource tracker goes last, to free the run's shared memory."""
    began = time.monotonic()
    # The group may live on after its leader; where there is no /proc, it is all that we have.
    signal_group(root, signal.SIGSTOP if os.path.isdir("/proc/self") else signal.SIGKILL)
    while reap(statuses) and (waited := time.monotonic() - began) < GIVE_UP_S:
        if waited > TIDY_S:
            signal_group(root, signal.SIGKILL)
        # Only our own unreaped children, whose ids cannot be reused. Theirs become ours next.
        for pid in children():
            may_tidy = waited <= TIDY_S and is_resource_tracker(pid)
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGCONT if may_tidy else signal.SIGKILL)
        pause(0.002)


@contextlib.contextmanager
def _signals_as_bytes() -> Iterator[int]:
    wake_read, wake_write = os.pipe()
    os.set_blocking(wake_write, False)
    signal.set_wakeup_fd(wake_write, warn_on_full_buffer=False)
    numbers = signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP
    for number in numbers:
        signal.signal(number, lambda *_: None)
    yield wake_read
    for number in numbers:
        signal.signal(number, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    os.close(wake_read)
    os.close(wake_write)


def _see_out(root: int, began: float, wake: int, protector: Protector | None) -> dict[str, object]:
    """Wait for its end or for the order to kill, and leave nothing of it alive."""

    def wait(descriptors: list[int], seconds: float | None) -> list[int]:
        if protector:
            return protector.answer_calls_until(descriptors, seconds)
        return select.select(descriptors, [], [], seconds)[0]

    statuses: dict[int, int] = {}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    while reap(statuses) and root not in statuses:
        ready = wait([0, wake], None)
        if wake not in ready or 0 in ready or set(os.read(wake, 4096)) - {signal.SIGCHLD}:
            break
    wall_s = time.monotonic() - began
    status = statuses.get(root)

    while status is not None and reap(statuses) and time.monotonic() < began + wall_s + GRACE_S:
        wait([], 0.005)
    left_behind = status is not None and reap(statuses)
    kill_everything(root, statuses, lambda seconds: wait([], seconds))
    refusal = protector.finish() if protector else ""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss if usage.ru_maxrss > before.ru_maxrss else 0  # or it is an earlier run's
    return {
        "status": status,
        "wall_s": wall_s,
        "cpu_s": usage.ru_utime + usage.ru_stime - before.ru_utime - before.ru_stime,
        "peak_rss": peak * (1024 if sys.platform == "linux" else 1),
        "left_behind": left_behind,
        "refusal": refusal,
    }


def fork_and_keep(cwd: str, scratch: str, plan: Plan | None, report: int) -> bool:
    """Fork. Gives True in the child at once, and False in the keeper when all has ended."""
    os.set_inheritable(report, False)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    protector = _helper("protector").Protector(plan) if plan else None
    with _signals_as_bytes() as wake:
        keeper, began = os.getpid(), time.monotonic()
        if not (root := os.fork()):
            try:
                _become_the_command(keeper, cwd, protector)
            except (OSError, ValueError) as error:
                cannot_start(report, error)
            return True
        if protector:
            protector.listen()
        send(report, _see_out(root, began, wake, protector))
        # A byte on stdin is a living harness's order to stop; it will remove the folder itself.
        if scratch and not os.read(0, 1):
            _helper("removal").remove_folder(scratch)
    return False


def main(report: int) -> None:
    if sys.platform == "linux" and not select.select([0], [], [], 0)[0]:
        _helper("protector")  # it was started ahead of its order, and has time to spare
    argv, env, cwd, scratch, plan = next_order()
    if fork_and_keep(cwd, scratch, plan, report):
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        try:
            os.execve(argv[0], argv, env)
        except (OSError, ValueError) as error:
            cannot_start(report, error)


if __name__ == "__main__":
    main(int(sys.argv[1]))
    os._exit(0)
