"""Figures for the protection of the user's files, with namespaces and without."""

import hashlib
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from jaxrepro.envs.cache import lease
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.envs.spec import spec_for
from scripts.bench.common import BIN, ROOT, Figure, scratch, timed, write

WAYS = {"with namespaces": "nothing", "without": "namespaces"}  # by what the machine lacks
LIBRARIES = ("optax", "orbax-checkpoint", "h5py", "tensorboard", "tensorboardX")
FILES, FILE_BYTES, RUNS = 50_000, 43_000, 40


def _jaxrepro_without(lacks: str, top: Path) -> tuple[object, ...]:
    restricted = sys.executable, ROOT / "tests/restricted.py", lacks
    return *restricted, BIN / "jaxrepro", "run", "--json", "--results", top / "results"


def _contents(folder: Path) -> dict[Path, object]:
    return {
        path: (path.lstat().st_mtime_ns, path.is_file() and hashlib.md5(path.read_bytes()).digest())
        for path in folder.rglob("*")
    }


def _result_in(output: str) -> str:
    return next(line for line in output.splitlines() if line.startswith("RESULT"))


def _kill_as_it_saves(command: tuple[object, ...], project: Path, env: dict[str, str]) -> None:
    """Kill the harness outright, as soon as the run has written a file."""
    words, temporary = list(map(str, command)), Path(env["TMPDIR"])
    began = time.time()
    with subprocess.Popen(
        words, cwd=project, env=os.environ | env, stderr=subprocess.PIPE
    ) as harness:
        while not timed(
            "find", temporary, "-path", "*/user/*", "-type", "f", "-newermt", f"@{began}"
        ).stdout:
            assert harness.poll() is None, "it ended before it could be killed"
        harness.send_signal(signal.SIGKILL)
    while any(temporary.iterdir()):
        time.sleep(0.05)


def _is_like_plain_python(trainer: Path, python: Path, lacks: str) -> bool:
    with scratch() as top:
        project, elsewhere, home = (top / "user" / name for name in ("project", "disk", "home"))
        for folder in (project, elsewhere, home, top / "tmp"):
            folder.mkdir(parents=True)
        (project / "data").symlink_to(elsewhere)
        write(project / "train.py", trainer.read_text())
        env = {"HOME": str(home), "TMPDIR": str(top / "tmp"), "JAXREPRO_CACHE": str(top / "cache")}
        plain = python, "train.py", elsewhere
        for _ in range(2):  # so that there is something to resume from, and to lose
            assert timed(*plain, cwd=project, env=env).status == 0
        before = _contents(top / "user")
        ours = *_jaxrepro_without(lacks, top), "train.py", "--python", python, "--repeat", 2
        runs = timed(*ours, "--", elsewhere, cwd=project, env=env).lines
        _kill_as_it_saves((*ours, "--", elsewhere), project, env)
        is_unchanged = _contents(top / "user") == before
        expected = _result_in(timed(*plain, cwd=project, env=env).stdout)
        return is_unchanged and [_result_in(run["output"]) for run in runs] == [expected] * 2


def five_trainers() -> Iterator[Figure]:
    trainers = sorted(Path(__file__).with_name("trainers").glob("*.py"))
    with lease(spec_for(find_release(load_table(), "0.8.2"), LIBRARIES)) as environment:
        for way, lacks in WAYS.items():
            wrong = [
                t.stem for t in trainers if not _is_like_plain_python(t, environment.python, lacks)
            ]
            yield Figure(
                f"Trainers that give plain Python's result and change no file, {way}",
                " ".join([f"{len(trainers) - len(wrong)} of {len(trainers)}", *wrong]),
                "all",
                not wrong,
            )


def large_project() -> Iterator[Figure]:
    """What protection adds to a run that reads one file and saves one, against `--in-place`."""
    with scratch() as top:
        for number in range(FILES):
            (folder := top / f"project/data/{number // 500}").mkdir(parents=True, exist_ok=True)
            (folder / str(number)).write_bytes(os.urandom(FILE_BYTES))
        os.sync()
        script = write(
            top / "project/train.py", "open('out', 'wb').write(open('data/0/0', 'rb').read())"
        )
        for way, lacks in WAYS.items():
            command = *_jaxrepro_without(lacks, top), script, "--python", sys.executable
            command += "--repeat", RUNS, "--jobs", 1
            added = []
            for _ in range(5):
                ours, real = (
                    timed(*command, *more, cwd=script.parent) for more in ((), ["--in-place"])
                )
                assert ours.status == real.status == 0
                added.append(1000 * (ours.seconds - real.seconds) / RUNS)
            cost = statistics.median(added)
            what = f"Cost of a run's private files in a project of {FILES:,} files and 2 GB, {way}"
            yield Figure(what, f"{cost:.0f} ms", "50 ms", cost < 50)
