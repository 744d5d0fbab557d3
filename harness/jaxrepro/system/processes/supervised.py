"""Run a command under a keeper, and stream its output."""

import ast
import contextlib
import marshal
import os
import selectors
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from jaxrepro.system.errors import Cancelled, Interrupted, Trouble
from jaxrepro.system.processes import keeper as keeping
from jaxrepro.system.processes._jaxrepro_files.plan import Plan

STDOUT, STDERR, _REPORT = 1, 2, 3
_CHUNK = 2**20
_MARSHAL_VERSION = 4  # that of Python 3.9


@dataclass(frozen=True)
class Ending:
    status: int | None  # negative for a signal; None when we ended it
    wall_s: float
    cpu_s: float
    peak_rss: int  # of the largest single process
    left_behind: bool
    refusal: str  # why its files could not be protected, if that is what ended it


class Keeper(NamedTuple):
    """It waits for orders on stdin, and answers on `report`."""

    process: "subprocess.Popen[bytes]"
    report: int

    @classmethod
    def start(cls, *argv: str, **how: Any) -> Self:
        report_read, report_write = os.pipe()
        try:
            process = subprocess.Popen(
                [*(argv or (sys.executable, "-I", "-S", keeping.__file__)), str(report_write)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[report_write],
                start_new_session=True,
                **how,
            )
        finally:
            os.close(report_write)
        return cls(process, report_read)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.process.communicate()
        os.close(self.report)


_ready_keepers: list[Keeper] = []


def prepare_a_keeper() -> None:
    """Start the next command's keeper ahead of time. An unused one ends when this process does."""
    if not _ready_keepers:
        with contextlib.suppress(OSError):  # the command that needs it will report that
            _ready_keepers.append(Keeper.start())


class SupervisedProcess:
    """A command, and everything that it starts, for the length of a `with` block."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        on_output: Callable[[int, bytes], None],
        scratch: Path | None = None,
        lent: Keeper | None = None,
        plan: Plan | None = None,
    ) -> None:
        """The keeper removes `scratch` if the harness dies. One that was lent stays alive."""
        self.ending: Ending | None = None
        self.last_output_at = 0.0
        self._program = argv[0]
        self._on_output = on_output
        self._report = b""
        try:
            keeper = lent or _ready_keepers.pop()
        except IndexError:
            keeper = Keeper.start()
        self._keeper, self._own = keeper.process, None if lent else keeper
        assert self._keeper.stdout and self._keeper.stderr
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._keeper.stdout, selectors.EVENT_READ, STDOUT)
        self._selector.register(self._keeper.stderr, selectors.EVENT_READ, STDERR)
        self._selector.register(keeper.report, selectors.EVENT_READ, _REPORT)
        order = list(argv), dict(env), str(cwd), str(scratch or ""), plan
        data = marshal.dumps(order, _MARSHAL_VERSION)  # type: ignore[arg-type]
        self._tell(b"%s%*d%s" % (keeping.ORDER, keeping.SIZE_BYTES, len(data), data))

    @property
    def keeper_pid(self) -> int:
        return self._keeper.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._tell(b"x")
        if self._own:
            self._own.close()
        elif kind and issubclass(kind, Cancelled):
            self.kill()  # so that the next run hears nothing of this one
        self._selector.close()

    def wait(self, seconds: float) -> Ending | None:
        """Pass output on for up to `seconds`. Returns the ending once the whole tree is gone."""
        deadline = time.monotonic() + seconds
        while self.ending is None and (left := deadline - time.monotonic()) > 0:
            self._read(left)
        # A pipe holds at most one chunk, and its writers are dead.
        if self.ending is not None:
            self._read(0)
        return self.ending

    def kill(self) -> Ending:
        self._tell(b"x")
        while (ending := self.wait(1)) is None:
            pass
        return ending

    def _tell(self, message: bytes) -> None:
        assert self._keeper.stdin
        with contextlib.suppress(BrokenPipeError):
            self._keeper.stdin.write(message)
            self._keeper.stdin.flush()

    def _read(self, timeout: float) -> None:
        for key, _ in self._selector.select(timeout):
            data = os.read(key.fd, _CHUNK)
            if not data:
                self._selector.unregister(key.fileobj)
            if key.data == _REPORT:
                self._take_report(data)
            elif data:
                self.last_output_at = time.monotonic()
                self._on_output(key.data, data)

    def _take_report(self, data: bytes) -> None:
        if self.ending is not None:
            return
        if not data:
            raise Interrupted
        self._report += data
        if b"\n" in self._report:
            facts = ast.literal_eval(self._report.partition(b"\n")[0].decode())
            if "cannot_start" in facts:
                raise Trouble(
                    f"Could not start {self._program}: {facts['cannot_start']}.",
                    "Run `jaxrepro doctor` to check this machine.",
                )
            self.ending = Ending(**facts)


@dataclass(frozen=True)
class Finished:
    ok: bool
    stdout: str
    stderr: str


def run_tool(
    argv: Sequence[str | Path],
    *,
    env: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
    timeout_s: float = 3600,
    scratch: Path | None = None,
    plan: Plan | None = None,
) -> Finished:
    """Run a helper program, such as uv, that must not outlive us either."""
    output = {STDOUT: bytearray(), STDERR: bytearray()}
    deadline = time.monotonic() + timeout_s
    with SupervisedProcess(
        [str(word) for word in argv],
        os.environ if env is None else env,
        Path("/"),  # keeps the tool from picking up the project that the user stands in
        lambda stream, data: output[stream].extend(data),
        scratch,
        plan=plan,
    ) as process:
        while (ending := process.wait(0.1)) is None:
            if stop and stop.is_set():
                raise Cancelled
            if time.monotonic() > deadline:
                return Finished(False, "", f"no answer within {timeout_s:g} s")
    if ending.refusal:
        return Finished(False, "", f"it {ending.refusal}")
    return Finished(
        ending.status == 0, *(text.decode(errors="replace") for text in output.values())
    )
