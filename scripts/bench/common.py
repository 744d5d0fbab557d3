"""What the measurements share."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxrepro.envs.cache import lease
from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.envs.spec import spec_for
from jaxrepro.system.machine import usable_cores

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
CALLBACK = "callback_reenters_jax"


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str
    met: bool | None  # None when it could not be measured here


@dataclass(frozen=True)
class Timed:
    seconds: float
    status: int
    stdout: str

    @property
    def lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.stdout.splitlines()]


def timed(*command: object, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> Timed:
    began = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    return Timed(time.perf_counter() - began, done.returncode, done.stdout)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="jaxrepro-bench-") as folder:
        yield Path(folder)


def jaxrepro(verb: str, *args: object) -> Timed:
    """With an empty store of its own, so that nothing is reused."""
    with scratch() as folder:
        return timed(BIN / "jaxrepro", verb, "--json", "--results", folder, *args)


def speed_up(ours: float, theirs: float) -> str:
    return f"{theirs / ours:.1f}x ({ours:.0f} s against {theirs:.0f} s)"


def write(path: Path, source: str) -> Path:
    path.write_text(textwrap.dedent(source))
    return path


def built(spec: str) -> dict[str, Path]:
    """Build these releases now, so that no figure includes an install. Gives their Pythons."""
    pythons = {}
    for release in select(load_table(), spec):
        with lease(spec_for(release)) as environment:
            pythons[release.version] = environment.python
    return pythons


@contextlib.contextmanager
def load(per_core: float) -> Iterator[None]:
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    hogs = [
        subprocess.Popen([sys.executable, "-c", spin])
        for _ in range(round(per_core * usable_cores()))
    ]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def measured(*command: object, cwd: Path = ROOT) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the largest process in the command's tree."""
    began = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def peak_memory_mb(*command: object) -> float:
    return measured(*command)[1]


def said_when(
    *command: object, cwd: Path, env: Mapping[str, str] | None = None
) -> list[tuple[float, str]]:
    """Run a command, and give each line that it prints with the seconds that have passed."""
    began, variables = time.perf_counter(), {**os.environ, **(env or {})}
    with subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        return [(time.perf_counter() - began, line) for line in process.stdout or ()]


def first_with(text: str, said: list[tuple[float, str]]) -> float:
    return next((seconds for seconds, line in said if text in line), float("inf"))
