"""How well `compare --measure` tells a small change from noise. TRIALS=N makes fewer trials."""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxrepro.envs.cache import lease
from jaxrepro.envs.releases.spec import find_release
from jaxrepro.envs.releases.table import load_table
from jaxrepro.envs.spec import spec_for
from jaxrepro.programs.targets import load_timings
from scripts.bench.common import (
    BIN,
    ROOT,
    Figure,
    Timed,
    built,
    jaxrepro,
    load,
    scratch,
    timed,
    write,
)

OLD, NEW = "0.5.1", "0.5.2"  # they have one jaxlib, so the work put in is all that differs
STEPS = 20
SOURCE = (ROOT / "timings/spectral_pde.py").read_text()
# The same jitted function for other tools: the script up to its data, without our measuring.
BARE = (
    SOURCE.partition("found = ")[0]
    .replace("workload = Workload()", "")
    .replace("workload.size(128, 1024), 10", "128, {steps}")
    + "jitted, start = jax.jit(evolve), jax.device_put(start)\n"
    + "def time_step(): jitted(start).block_until_ready()\ntime_step()\n"
)


def _trials(full: int) -> int:
    return int(os.environ.get("TRIALS", full))


def _build_suite(*releases: str) -> None:
    for target in load_timings():
        for name in releases:
            with lease(spec_for(find_release(load_table(), name), target.facts.dependencies)):
                pass


def _with_more_work(steps: int, trials: int) -> list[Timed]:
    built(f"{OLD},{NEW}")
    with scratch() as folder:
        shutil.copy(ROOT / "timings/_workload.py", folder)
        more = f"\nSTEPS = {steps} if jax.__version__ == {NEW!r} else {STEPS}\nACROSS ="
        script = write(folder / "more_work.py", SOURCE.replace("\nACROSS =", more))
        runs = [jaxrepro("compare", OLD, NEW, "--measure", script) for _ in range(trials)]
    # A script that fails would count as free of false alarms.
    assert all(run.status == 0 and all("ratio" in line for line in run.lines) for run in runs)
    return runs


def _seen(runs: Sequence[Timed], ratio: float) -> int:
    lines = (line for run in runs for line in run.lines if line.get("metric") == "run_s")
    return sum(
        line["interval"][0] < ratio < line["interval"][1] and line["ratio"] > 1 for line in lines
    )


def _median_s(runs: Sequence[Timed]) -> float:
    return statistics.median(run.seconds for run in runs)


def ten_percent() -> Iterator[Figure]:
    with load(per_core=1):
        runs = _with_more_work(22, trials := _trials(20))
    others = sum(any(line.get("metric") != "run_s" for line in run.lines) for run in runs)
    text = f"{_seen(runs, 1.1)} of {trials}, in {_median_s(runs):.0f} s; another phase in {others}"
    yield Figure("10% more work, under load", text, "19 of 20", _seen(runs, 1.1) >= 0.95 * trials)


def five_percent() -> Iterator[Figure]:
    runs = _with_more_work(21, trials := _trials(20))
    text = f"{_seen(runs, 1.05)} of {trials}, in {_median_s(runs):.0f} s"
    yield Figure("5% more work", text, "16 of 20", _seen(runs, 1.05) >= 0.8 * trials)


def suite_against_itself() -> Iterator[Figure]:
    _build_suite("0.4.31")
    quiet, trials = 0, _trials(10)
    for trial in range(trials):
        with load(per_core=1 - trial % 2):
            run = jaxrepro("compare", "0.4.31", "0.4.31", "--measure")
        assert run.status == 0
        print(
            f"trial {trial + 1}: {run.seconds:.0f} s, changed: {run.stdout or 'nothing'}",
            flush=True,
        )
        quiet += not run.lines
    text = f"{quiet} of {trials}"
    yield Figure("the suite against itself, with no change", text, "9 of 10", quiet >= 0.9 * trials)


def whole_suite() -> Iterator[Figure]:
    _build_suite("0.4.31", "0.4.33")
    run = jaxrepro("compare", "0.4.31", "0.4.33", "--measure")
    text = f"{run.seconds:.0f} s, {len(run.lines)} timings moved"
    yield Figure(
        "compare 0.4.31 0.4.33 --measure", text, "720 s", not run.status and run.seconds < 720
    )


Rival = Callable[
    [int], tuple[bool, float]
]  # from the steps of B: whether it saw a change, and seconds


@contextlib.contextmanager
def _pyperf(python: Path) -> Iterator[Rival]:
    def compare(steps: int) -> tuple[bool, float]:
        seconds, files = 0.0, [folder / "a.json", folder / "b.json"]
        for file, count in zip(files, (STEPS, steps), strict=True):
            file.unlink(missing_ok=True)
            ending = "import pyperf\npyperf.Runner().bench_func('step', time_step)\n"
            script = write(folder / "bench.py", BARE.replace("{steps}", str(count)) + ending)
            run = timed(python, script, "-o", file)
            assert run.status == 0, run.stdout
            seconds += run.seconds
        said = timed(python, "-m", "pyperf", "compare_to", *files).stdout
        return "slower" in said or (steps == STEPS and "faster" in said), seconds

    with scratch() as folder:
        shutil.copy(ROOT / "timings/_workload.py", folder)
        yield compare


@contextlib.contextmanager
def _stock_asv(python: Path) -> Iterator[Rival]:
    """A project of its own, whose commits hold the script, with asv's own timing and statistics."""

    def compare(steps: int) -> tuple[bool, float]:
        for count in (STEPS, steps):
            write(folder / "program.py", BARE.replace("{steps}", str(count)))
            git("add", "program.py", "_workload.py")
            git("-c", "user.name=bench", "-c", "user.email=", "commit", "--allow-empty", "-m", "a")
        run = timed(
            BIN / "asv", "continuous", "--factor", 1.05, "HEAD~", "HEAD", cwd=folder, env=env
        )
        assert "failed" not in run.stdout and "time_step" in run.stdout, run.stdout
        return "DECREASED" in run.stdout or (
            steps == STEPS and "INCREASED" in run.stdout
        ), run.seconds

    def git(*words: str) -> None:
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)

    with scratch() as folder:
        shutil.copy(ROOT / "timings/_workload.py", folder)
        git("init", "-b", "main")
        (folder / "benchmarks").mkdir()
        packages = next(python.parents[1].glob("lib/*/site-packages"))
        write(
            folder / "benchmarks/__init__.py",
            f"import sys\nsys.path += {[str(folder / 'installed'), str(packages)]}\n"
            "def setup():\n    global program\n    import program\n"
            "def time_step():\n    program.time_step()\n",
        )
        copy = "/bin/cp {build_dir}/program.py {build_dir}/_workload.py " + str(
            folder / "installed"
        )
        (folder / "installed").mkdir()
        commands = {"build_command": [], "uninstall_command": [], "install_command": [copy]}
        settings = {"version": 1, "project": "p", "repo": ".", "environment_type": "virtualenv"}
        write(folder / "asv.conf.json", json.dumps(settings | commands | {"pythons": ["3.12"]}))
        env = {
            "PYTHONDONTWRITEBYTECODE": "1",
            "PATH": f"{python.resolve().parent}:{os.environ['PATH']}",
        }
        timed(BIN / "asv", "machine", "--yes", cwd=folder, env=env)
        compare(STEPS)  # builds its environment
        yield compare


def against_other_tools() -> Iterator[Figure]:
    trials, spec = _trials(5), spec_for(find_release(load_table(), OLD), ["pyperf"])
    with lease(spec) as environment:
        with load(per_core=1):
            ours = _with_more_work(22, trials)
            alarms = sum(bool(run.lines) for run in _with_more_work(STEPS, trials))
        print(f"jaxrepro: saw {_seen(ours, 1.1)}, {alarms} false alarms, {_median_s(ours):.0f} s")
        for name, rival in (("asv continuous", _stock_asv), ("pyperf", _pyperf)):
            with rival(environment.python) as compare, load(per_core=1):
                real, null = ([compare(steps) for _ in range(trials)] for steps in (22, STEPS))
            seen, alarms = (sum(changed for changed, _ in runs) for runs in (real, null))
            seconds = statistics.median(seconds for _, seconds in real)
            text = f"saw {seen} of {trials}, {alarms} false alarms in {trials}, {seconds:.0f} s"
            target = f"longer than our {_median_s(ours):.0f} s"
            yield Figure(f"{name} on 10% more work", text, target, _median_s(ours) < seconds)
