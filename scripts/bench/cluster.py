"""Figures for sweeps on Dask workers, and for sweeps that are killed."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from jaxrepro.envs.build import open_built
from jaxrepro.run.store.files import Store
from scripts.bench.common import BIN, CALLBACK, Figure, built, jaxrepro, measured, scratch, write

SWEEP = (CALLBACK, "pad_corners", "sharded_cumsum", "unused_inner_loop", "fork_after_init")
SWEEP_RELEASES = "0.4.30,0.4.38,0.6.2,0.8.2,0.12.1"
KILLS = 50
# Each configuration needs an environment of its own, so that kills meet installs too.
PACKAGES = ("six", "idna", "toolz", "attrs", "packaging", "pygments", "pytz", "pyparsing")
KILLED_SCRIPT = """
import subprocess, time
subprocess.Popen(["sleep", "60"], start_new_session=True)
time.sleep(0.05)
"""


class Workers:
    """A stock scheduler and two stock workers of one thread, on loopback."""

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        self._folder, self._env = folder, {**os.environ, **env}
        self._scheduler = self._start("Scheduler at", "scheduler", "--host", self.address)
        self._workers = [self._start_worker() for _ in range(2)]

    def _start(self, ready: str, *words: str) -> "subprocess.Popen[bytes]":
        log = self._folder / f"{time.monotonic_ns()}.log"
        quiet = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with log.open("w") as out:
            process = subprocess.Popen([BIN / "dask", *words, *quiet], env=self._env, stderr=out)
        while ready not in log.read_text():
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        return process

    def _start_worker(self) -> "subprocess.Popen[bytes]":
        flags = ("--host=127.0.0.1", "--nthreads=1", "--no-nanny")
        return self._start("Registered to", "worker", self.address, *flags)

    def kill_and_replace(self, index: int) -> None:
        self._workers[index].kill()
        self._workers[index].wait()
        self._workers[index] = self._start_worker()

    def close(self) -> None:
        for process in (*self._workers, self._scheduler):
            process.kill()
            process.wait()


def dask_sweep() -> Iterator[Figure]:
    built(SWEEP_RELEASES)
    with scratch() as folder, contextlib.closing(Workers(folder, {})) as workers:
        local = jaxrepro("run", *SWEEP, "--jax", SWEEP_RELEASES, "--jobs", 2)
        spread = jaxrepro("run", *SWEEP, "--jax", SWEEP_RELEASES, "--scheduler", workers.address)
    here, there = (
        Counter((r["repro"], r["config"], r["jax"], r["outcome"], r["kind"]) for r in run.lines)
        for run in (local, spread)
    )
    ratio = spread.seconds / local.seconds
    yield Figure(
        f"{here.total()} runs on two Dask workers, against --jobs 2",
        f"{ratio:.2f}x ({spread.seconds:.0f} s against {local.seconds:.0f} s), "
        f"{(there - here).total()} verdicts differ",
        "1.15x, the same verdicts",
        ratio <= 1.15 and here == there and bool(here),
    )


def many_jobs() -> Iterator[Figure]:
    built("0.4.38")
    seconds, megabytes = {}, {}
    with scratch() as folder, contextlib.closing(Workers(folder, {})) as workers:
        (empty := folder / "empty").mkdir()
        for count in (1000, 10_000):
            store = Store(folder / str(count))
            seconds[count], megabytes[count] = measured(
                *(BIN / "jaxrepro", "run", "--command", "true", "--jax", "0.4.38"),
                *("--repeat", count, "--scheduler", workers.address, "--results", store.folder),
                cwd=empty,
            )
            assert sum(1 for _ in store.records()) == count
    ratio = seconds[10_000] / seconds[1000]
    yield Figure(
        "10,000 trivial jobs on Dask, against 1,000",
        f"{ratio:.1f}x ({seconds[10_000]:.0f} s against {seconds[1000]:.0f} s), "
        f"coordinator {megabytes[10_000]:.0f} MB",
        "11x, 300 MB",
        ratio <= 11 and megabytes[10_000] < 300,
    )


def _processes_with(marker: str) -> int:
    count = 0
    for variables in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            count += marker.encode() in variables.read_bytes()
    return count


def kills() -> Iterator[Figure]:
    chance, repeat = random.Random(0), 100
    configs = "".join(f'# configs.{name}.packages = ["{name}"]\n' for name in PACKAGES)
    block = f"# /// script\n# [tool.jaxrepro]\n# jax = false\n{configs}# ///"
    with scratch() as folder:
        cache, store, announced = folder / "cache", Store(folder / "results"), set[str]()
        env = {"JAXREPRO_CACHE": str(cache)}
        script = write(folder / "script.py", block + KILLED_SCRIPT)
        run = [BIN / "jaxrepro", "run", script, "--json", "--resume", "--results", store.folder]
        with contextlib.closing(Workers(folder, env)) as workers:
            for number in range(KILLS + 1):
                way = chance.choice(["local", "coordinator", "worker"])
                flags = () if way == "local" else ("--scheduler", workers.address)
                with (folder / "out").open("w+") as out:
                    command = map(str, [*run, "--repeat", repeat, *flags])
                    harness = subprocess.Popen(
                        list(command), env=os.environ | env, stdout=out, stderr=subprocess.DEVNULL
                    )
                    if number < KILLS:
                        time.sleep(chance.uniform(0.2, 2))
                        if way == "worker":
                            workers.kill_and_replace(chance.randrange(2))
                        assert harness.poll() is None, "the sweep ended before its kill"
                        harness.send_signal(signal.SIGTERM if way == "worker" else signal.SIGKILL)
                    harness.wait()
                    out.seek(0)
                    announced |= {json.loads(line)["id"] for line in out if line.endswith("\n")}
        time.sleep(1)
        left, records = _processes_with(str(cache)), list(store.records())
        broken = sum(open_built(built_at) is None for built_at in cache.glob("envs/*"))
    counts = Counter(record["config"] for record in records)
    lost = len(announced - {record["id"] for record in records})
    lost += sum(max(0, repeat - counts[name]) for name in PACKAGES)
    doubled = sum(max(0, count - repeat) for count in counts.values())
    false = sum(record["outcome"] != "pass" for record in records)
    yield Figure(
        f"{KILLS} kills in a sweep of {len(PACKAGES) * repeat} runs",
        f"{lost} lost, {doubled} doubled, {false} false verdicts, {left} processes left, "
        f"{broken} broken environments",
        "none",
        not (lost or doubled or false or left or broken or harness.returncode),
    )
