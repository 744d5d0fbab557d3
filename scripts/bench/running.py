"""Figures for `jaxrepro run` and `make run-all`."""

import runpy
import sys
import time
from collections.abc import Iterator
from typing import Any

from jaxrepro.programs.targets import corpus_files
from jaxrepro.run.privacy.scrub import Scrubber
from scripts.bench.common import (
    BIN,
    CALLBACK,
    ROOT,
    Figure,
    built,
    jaxrepro,
    load,
    peak_memory_mb,
    scratch,
    speed_up,
    timed,
    write,
)

SHORT_SCRIPT = """
    import jax, jax.numpy as jnp
    for size in range(1, 7):
        assert jax.jit(lambda x: jnp.tanh(x).sum())(jnp.zeros(size)) == 0
"""


def _from_tests(module: str) -> dict[str, Any]:
    return runpy.run_path(str(ROOT / f"tests/{module}.py"))


def overhead() -> Iterator[Figure]:
    python = built("0.4.38")["0.4.38"]
    with scratch() as folder:
        script = write(folder / "short.py", SHORT_SCRIPT)
        timed(python, script)
        loop = ("sh", "-c", 'for _ in $(seq 20); do "$0" "$1"; done', python, script)
        flags = (script, "--python", python, "--repeat", 20, "--jobs", 1)
        bare = ours = 0.0
        for _ in range(3):  # A B B A, so that drift cancels
            bare += timed(*loop).seconds
            ours += sum(jaxrepro("run", *flags).seconds for _ in range(2))
            bare += timed(*loop).seconds
    measured = f"{ours / bare:.3f}x ({ours / 6:.1f} s against {bare / 6:.1f} s)"
    yield Figure("20 short runs against a bare loop", measured, "1.05x", ours <= 1.05 * bare)


def deadlock_latency() -> Iterator[Figure]:
    """The callback notes the time on entry; its last entry is the last progress."""
    programs = _from_tests("side_threads")
    for companion in programs["COMPANIONS"]:
        delays, has_line = [], True
        with scratch() as folder:
            script = write(folder / "train.py", programs["deadlock_beside"](companion))
            for _ in range(5):
                (record,) = jaxrepro("run", script, "--jax", "0.4.38").lines
                delays.append(time.time() - record["metrics"]["progress"])
                has_line &= programs["STUCK_LINE"] in record["signature"]
        yield Figure(
            f"Last progress to verdict, worst of 5, beside {companion}",
            f"{max(delays):.1f} s, {'with' if has_line else 'without'} the user's line",
            "3 s, with the line",
            max(delays) <= 3 and has_line,
        )


def callback_sweep() -> Iterator[Figure]:
    pythons, script = built("0.4.18..0.12.1"), corpus_files()[CALLBACK]
    ours = jaxrepro("run", CALLBACK, "--config", "default", "--jax", "0.4.18..0.12.1")
    loop = [timed("timeout", 60, python, script) for python in pythons.values()]
    assert sum(run.status != 0 for run in loop) == sum(r["outcome"] == "hang" for r in ours.lines)
    theirs = sum(run.seconds for run in loop)
    measured = speed_up(ours.seconds, theirs)
    yield Figure(
        "The callback on 47 releases, against timeout 60",
        measured,
        "6x",
        theirs >= 6 * ours.seconds,
    )


def output_flood() -> Iterator[Figure]:
    with scratch() as folder:
        script = write(folder / "flood.py", "for _ in range(2000): print('0123456789' * 100_000)")
        peak = peak_memory_mb(
            BIN / "jaxrepro", "run", script, "--python", sys.executable, "--results", folder
        )
    yield Figure("Memory with a child that prints 2 GB", f"{peak:.0f} MB", "150 MB", peak < 150)


def false_hangs() -> Iterator[Figure]:
    quiet = _from_tests("quiet_scripts")
    programs = quiet["QUIET_SCRIPTS"] | quiet["QUIET_JAX_SCRIPTS"]
    built("0.4.38")
    with scratch() as folder, load(per_core=1):
        scripts = [write(folder / f"quiet_{name}.py", source) for name, source in programs.items()]
        repeat = -(-1000 // len(scripts))
        records = jaxrepro(
            "run", *scripts, "--jax", "0.4.38", "--repeat", repeat, "--jobs", 12
        ).lines
    wrong = [
        f"{record['repro']}: {record['signature']}"
        for record in records
        if record["outcome"] != "pass"
    ]
    yield Figure(
        f"False hangs of {len(programs)} healthy programs, cores overloaded",
        " ".join([f"{len(wrong)} of {len(records)}", *sorted(set(wrong))]),
        "0",
        not wrong and len(records) >= 1000,
    )


def secrets() -> Iterator[Figure]:
    planted = _from_tests("planted_secrets")
    with scratch() as folder:
        files = planted["write_everything"](folder)
        leaks = planted["leaks"](files)
    what = f"Secrets planted in {len(planted['SECRETS'])} ways"
    yield Figure(what, f"{len(leaks)} found in {len(files)} files", "0", bool(files) and not leaks)


def long_text() -> Iterator[Figure]:
    """Look for secrets in text that would make a careless pattern take quadratic time."""
    pieces = '"', '\\"', "key=", "KEY=a,", "key: ", "key='", "token ", "--token ", "login -a "
    seconds = []
    for piece in (*pieces, "curl ", '"key"+', "("):
        text, began = "password = " + piece * (200_000 // len(piece)), time.process_time()
        Scrubber().source(text)
        Scrubber().text(text)
        seconds.append(time.process_time() - began)
    what = f"Scrubbing a line of 200 kB, the worst of {len(seconds)}"
    yield Figure(what, f"{max(seconds):.1f} s", "5 s", max(seconds) < 5)
