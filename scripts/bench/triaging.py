"""Figures for `jaxrepro triage` and `jaxrepro guard`."""

import statistics
from collections.abc import Iterator
from typing import Any

from jaxrepro.programs.source import split_off_block
from jaxrepro.programs.targets import corpus_files
from jaxrepro.run.store.files import Store
from scripts.bench.bisecting import edges
from scripts.bench.common import (
    BIN,
    CALLBACK,
    Figure,
    built,
    scratch,
    timed,
    write,
)

SPINNING, SPINS_ON = "high_rank_compile", "0.9.2"
JITTED_CALLS = """
    import time, jax
    step, x = jax.jit(lambda v: v + 1), jax.numpy.zeros(8)
    step(x)
    began = time.perf_counter()
    for _ in range(200_000):
        x = step(x)
    x.block_until_ready()
    print(f"METRIC loop_s={time.perf_counter() - began}")
"""


def _timed_triage(*args: object) -> tuple[float, dict[str, Any]]:
    """Time the second of two triages. The first builds the environments that they need."""
    for _ in range(2):
        with scratch() as folder:
            command = BIN / "jaxrepro", "triage", *args, "--json", "--results", "store"
            run = timed(*command, cwd=folder)
    return run.seconds, run.lines[0]


def callback_triage() -> Iterator[Figure]:
    seconds, answer = _timed_triage(CALLBACK, "--jax", "0.4.38")
    is_right = edges(answer) == "0.4.31 broke 0.4.33, 0.5.0 fixed 0.5.1" and answer["workarounds"]
    measured = f"{seconds:.0f} s; {edges(answer)}"
    yield Figure(
        "Triage of the callback deadlock", measured, "60 s", bool(is_right) and seconds < 60
    )


def spinning_triage() -> Iterator[Figure]:
    """Triage an endless compile as a user would bring it: with no metadata."""
    with scratch() as folder:
        script = write(
            folder / "spins.py", split_off_block(corpus_files()[SPINNING].read_text())[1]
        )
        seconds, answer = _timed_triage(script, "--jax", SPINS_ON, "--timeout", 30)
    measured, met = f"{seconds:.0f} s; {edges(answer)}", len(answer["changes"]) == 2
    yield Figure("Triage of an endless compile", measured, "both edges", met)


def guard_cost() -> Iterator[Figure]:
    built("0.4.38")
    with scratch() as folder:
        flags = (write(folder / "calls.py", JITTED_CALLS), "--jax", "0.4.38", "--results", folder)
        for verb in ("run", "guard", "guard", "run") * 2:
            timed(BIN / "jaxrepro", verb, *flags)
        records = list(Store(folder).records())
    plain, guarded = (
        statistics.median(
            r["metrics"]["loop_s"] for r in records if bool(r["variant"]) is with_guard
        )
        for with_guard in (False, True)
    )
    yield Figure("Guard on jitted calls", f"{guarded / plain:.2f}x", "1.1x", guarded <= 1.1 * plain)
