"""Figures for `jaxrepro triage` and `jaxrepro guard`."""

import statistics
from collections.abc import Iterator
from typing import Any

from jaxrepro.corpus.source import split_off_block
from jaxrepro.corpus.targets import corpus_files
from jaxrepro.store.files import Store
from scripts.bench.bisecting import edges
from scripts.bench.common import (
    BIN,
    CALLBACK,
    Figure,
    built,
    first_release,
    scratch,
    speed_up,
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


def _triage_both(*args: object) -> list[tuple[float, dict[str, Any]]]:
    """The seconds and the answer of today's triage, then of cff42e0's."""
    found = []
    with scratch() as folder:  # it builds the mixtures of packages that the edges need
        timed(BIN / "jaxrepro", "triage", *args, "--results", "store", cwd=folder)
    with first_release() as released:
        for command in ((BIN / "jaxrepro",), released):
            with scratch() as folder:
                run = timed(*command, "triage", *args, "--json", "--results", "store", cwd=folder)
                found.append((run.seconds, run.lines[0]))
                print(
                    f"{run.seconds:.0f} s:", edges(run.lines[0]), run.lines[0]["notes"], flush=True
                )
    return found


def callback_triage() -> Iterator[Figure]:
    built("0.4.18..0.12.1")
    (ours, answer), (theirs, _) = _triage_both(CALLBACK, "--jax", "0.4.38")
    is_right = edges(answer) == "0.4.31 broke 0.4.33, 0.5.0 fixed 0.5.1" and answer["workarounds"]
    met = bool(is_right) and theirs >= 2 * ours
    yield Figure("Triage of the callback, against cff42e0", speed_up(ours, theirs), "2x", met)


def _spinning(what: str, *flags: object) -> Figure:
    """A reproducer as a user would bring it: with no metadata."""
    built("0.4.18..0.12.1")
    with scratch() as folder:
        source = split_off_block(corpus_files()[SPINNING].read_text())[1]
        both = _triage_both(write(folder / "spins.py", source), "--jax", SPINS_ON, *flags)
    (ours, answer), (theirs, _) = both
    measured = f"{speed_up(ours, theirs)}; {edges(answer)}"
    met = len(answer["changes"]) == 2 and theirs >= 4 * ours
    return Figure(f"Triage of a hang that spins, {what}, against cff42e0", measured, "4x", met)


def spinning_triage() -> Iterator[Figure]:
    yield _spinning("with --timeout 30", "--timeout", 30)


def spinning_by_default() -> Iterator[Figure]:
    """The compile takes about 12 GB in the 60 s that triage then waits."""
    yield _spinning("with the default timeout")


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
