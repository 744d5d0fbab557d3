"""Figures for `jaxrepro bisect` on real releases."""

import os
import statistics
from collections.abc import Iterator
from typing import Any

from uv import find_uv_bin

from jaxrepro.envs.releases.spec import select
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import corpus_files
from jaxrepro.system.processes.uv import download_cache
from scripts.bench.common import (
    CALLBACK,
    Figure,
    built,
    jaxrepro,
    load,
    scratch,
    speed_up,
    timed,
    write,
)

ONE_EDGE = "bisect", CALLBACK, "--good", "0.4.18", "--bad", "0.4.38"
BY_HAND = """
    "$1" venv -q --clear --python "$2" ../env || exit 125
    "$1" pip install -q --python ../env -r pins || exit 125
    timeout 60 ../env/bin/python "$3" || exit 1
"""
STEADY_WORK = """
    import time
    began = time.perf_counter()
    sum(range(3_000_000))
    print(f"METRIC work_s={time.perf_counter() - began}")
"""


def edges(answer: dict[str, Any]) -> str:
    return ", ".join(
        f"{change['before']} {change['direction']} {change['after']}"
        for change in answer["changes"]
    )


def bisect_window() -> Iterator[Figure]:
    built("0.4.18..0.12.1")
    run = jaxrepro("bisect", CALLBACK, "--jax", "0.4.18..0.12.1")
    (answer,) = run.lines
    exact = edges(answer) == "0.4.31 broke 0.4.33, 0.5.0 fixed 0.5.1"
    measured = f"{edges(answer)}; {answer['runs']} runs, {run.seconds:.0f} s"
    met = exact and answer["runs"] <= 45 and run.seconds < 120
    yield Figure("The callback's window", measured, "exact, 45 runs, 120 s", met)


def against_git_bisect() -> Iterator[Figure]:
    """One commit for each release, holding its pins. uv's downloads are warm for both sides."""
    python = built("0.4.18..0.4.38")["0.4.38"].resolve()
    jaxrepro(*ONE_EDGE)  # it builds the mixture of packages that the edge needs
    ours = jaxrepro(*ONE_EDGE)
    with scratch() as folder:
        git = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.org")
        timed(*git, "init", repo := folder / "repo")
        releases = select(load_table(), "0.4.18..0.4.38")
        for release in releases:
            (repo / "pins").write_text("\n".join(map(release.requirement, release.pins)))
            timed(*git, "add", "pins", cwd=repo)
            timed(*git, "commit", "-m", f"release {release.version}", cwd=repo)
        timed(*git, "bisect", "start", "HEAD", f"HEAD~{len(releases) - 1}", cwd=repo)
        step = (
            "sh",
            write(folder / "step.sh", BY_HAND),
            find_uv_bin(),
            python,
            corpus_files()[CALLBACK],
        )
        theirs = timed(
            *git, "bisect", "run", *step, cwd=repo, env={"UV_CACHE_DIR": str(download_cache())}
        )
    assert "release 0.4.33" in theirs.stdout.partition("is the first bad commit")[2]
    assert edges(ours.lines[0]) == "0.4.31 broke 0.4.33"
    measured, met = speed_up(ours.seconds, theirs.seconds), theirs.seconds >= 4 * ours.seconds
    yield Figure("One edge, against git bisect run", measured, "4x", met)


def in_healthy_runs() -> Iterator[Figure]:
    """The machine's speed drifts, so each search is timed between runs of the script itself."""
    healthy = built("0.4.18..0.4.38")["0.4.31"], corpus_files()[CALLBACK]
    jaxrepro(*ONE_EDGE)  # it builds the mixture of packages that the edge needs
    trials = []
    for _ in range(5):
        before = [timed(*healthy).seconds for _ in range(2)]
        seconds = jaxrepro(*ONE_EDGE).seconds
        after = [timed(*healthy).seconds for _ in range(2)]
        trials.append(seconds / statistics.median(before + after))
    runs = statistics.median(trials)
    measured = f"{runs:.1f}, from {min(trials):.1f} to {max(trials):.1f}"
    yield Figure("One edge, in healthy runs of the script in a row", measured, "9", runs <= 9)


def flaky_edge() -> Iterator[Figure]:
    built("0.4.30..0.5.0")
    answers = [
        jaxrepro("bisect", "callback_on_one_cpu", "--jax", "0.4.30..0.5.0").lines[0]
        for _ in range(5)
    ]
    found = sorted(set(map(edges, answers)))
    measured = f"{' / '.join(found)}; runs {', '.join(str(answer['runs']) for answer in answers)}"
    yield Figure(
        "The flaky one-CPU hang, five searches",
        measured,
        "one edge",
        len(found) == 1 and bool(found[0]),
    )


def false_edges() -> Iterator[Figure]:
    """The script imports no jax, so the releases cannot really differ."""
    built("0.4.28..0.4.36")
    with scratch() as folder, load(per_core=1):
        flags = (
            write(folder / "steady.py", STEADY_WORK),
            "--jax",
            "0.4.28..0.4.36",
            "--metric",
            "work_s",
        )
        answers = [jaxrepro("bisect", *flags).lines[0] for _ in range(20)]
    false = sum(len(answer["changes"]) for answer in answers)
    yield Figure("False edges in 20 searches, under load", str(false), "1", false <= 1)


def pad_commit() -> Iterator[Figure]:
    what = "The commit behind the jnp.pad regression"
    if not (clone := os.environ.get("JAX_CHECKOUT")):
        yield Figure(what, "set JAX_CHECKOUT to a clone of jax", "fcde8aa696", None)
        return
    run = jaxrepro("bisect", "pad_corners", "--jax", "0.4.33..0.4.38", "--checkout", clone)
    (answer,) = run.lines
    commit = (answer["changes"][0]["commit"] or "none")[:10]
    yield Figure(
        what,
        f"{commit}; {answer['runs']} runs, {run.seconds:.0f} s",
        "fcde8aa696",
        commit == "fcde8aa696",
    )
