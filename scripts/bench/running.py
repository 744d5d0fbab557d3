"""Figures for `jaxrepro run` and `make run-all`."""

import runpy
import sys
import time
from collections.abc import Iterator

from jaxrepro.corpus.targets import corpus_files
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
    for size in range(1, 13):
        assert jax.jit(lambda x: jnp.tanh(x).sum())(jnp.zeros(size)) == 0
"""


def overhead() -> Iterator[Figure]:
    python = built("0.4.38")["0.4.38"]
    with scratch() as folder:
        script = write(folder / "short.py", SHORT_SCRIPT)
        timed(python, script)
        loop = ("sh", "-c", 'for _ in $(seq 20); do "$0" "$1"; done', python, script)
        flags = (script, "--jax", "0.4.38", "--repeat", 20)
        # A B B A, so that drift cancels.
        bare = timed(*loop).seconds
        serial = sum(jaxrepro("run", *flags, "--jobs", 1).seconds for _ in range(2)) / 2
        bare = (bare + timed(*loop).seconds) / 2
        parallel = jaxrepro("run", *flags).seconds
    for name, ours in (("--jobs 1", serial), ("default --jobs", parallel)):
        measured = f"{ours / bare:.2f}x ({ours:.1f} s against {bare:.1f} s)"
        yield Figure(
            f"20 short runs against a bare loop, {name}", measured, "1.05x", ours <= 1.05 * bare
        )


def deadlock_latency() -> Iterator[Figure]:
    """The callback notes the time on entry; its last entry is the last progress."""
    built("0.4.38")
    source = corpus_files()[CALLBACK].read_text()
    note = "    print(f\"METRIC progress={__import__('time').time()}\")\n"
    delays = []
    with scratch() as folder:
        script = write(
            folder / "noted.py",
            source.replace("    if step == last:", f"{note}    if step == last:"),
        )
        for _ in range(5):
            (record,) = jaxrepro(
                "run", script, "--jax", "0.4.38", "--config", "default", "--timeout", 600
            ).lines
            assert record["kind"] == "deadlock" and len(record["stacks"]) > 1
            delays.append(time.time() - record["metrics"]["progress"])
    yield Figure(
        "Last progress to verdict, worst of 5", f"{max(delays):.1f} s", "3 s", max(delays) <= 3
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
    quiet = runpy.run_path(str(ROOT / "tests/quiet_scripts.py"))["QUIET_SCRIPTS"]
    with scratch() as folder, load(per_core=3):
        scripts = [write(folder / f"quiet_{name}.py", source) for name, source in quiet.items()]
        repeat = -(-200 // len(scripts))
        records = jaxrepro(
            "run", *scripts, "--python", sys.executable, "--repeat", repeat, "--jobs", 14
        ).lines
    wrong = sum(record["outcome"] != "pass" for record in records)
    met = wrong == 0 and len(records) >= 200
    yield Figure(
        "False hangs of quiet scripts, cores overloaded", f"{wrong} of {len(records)}", "0", met
    )
