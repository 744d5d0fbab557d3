"""Figures for `jaxrepro triage` and `jaxrepro guard`."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from jaxrepro.corpus.source import split_off_block
from jaxrepro.corpus.targets import corpus_files, load_corpus
from jaxrepro.store.files import Store
from jaxrepro.triage.known import known_bugs, stored_failures
from scripts.bench.bisecting import edges
from scripts.bench.common import (
    BIN,
    CALLBACK,
    ROOT,
    Figure,
    built,
    first_release,
    jaxrepro,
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


def spinning_triage() -> Iterator[Figure]:
    """A reproducer as a user would bring it: with no metadata."""
    built("0.4.18..0.12.1")
    with scratch() as folder:
        source = split_off_block(corpus_files()[SPINNING].read_text())[1]
        both = _triage_both(write(folder / "spins.py", source), "--jax", SPINS_ON, "--timeout", 30)
    (ours, answer), (theirs, _) = both
    measured = f"{speed_up(ours, theirs)}; {edges(answer)}"
    met = len(answer["changes"]) == 2 and theirs >= 4 * ours
    yield Figure("Triage of a hang that spins, against cff42e0", measured, "4x", met)


def _matches(script: Path) -> tuple[str, list[str]]:
    wanted, _, rest = script.stem.partition(".")
    with scratch() as folder:
        flags = ("--releases", "none", "--no-workarounds", "--timeout", 8, "--max-time", 45)
        (found,) = jaxrepro(
            "triage", script, "--jax", rest.rpartition(".")[0], "--out", folder, *flags
        ).lines
    print(f"{script.name}: {found['summary']} {found['pattern']} {found['known']}")
    assert found["failures"], f"{script.name} does not fail here"
    return wanted, found["known"]


def matching() -> Iterator[Figure]:
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(_matches, sorted((ROOT / "tests/rewrites").glob("*.py"))))
    families = {target.name: target.facts.family or target.name for target in load_corpus()}
    right = [
        bool(known) and families[known[0]] == families[wanted]
        for wanted, known in results
        if wanted != "none"
    ]
    yield Figure(
        "Rewrites with the right family first",
        f"{sum(right)} of {len(right)}",
        "80%",
        statistics.fmean(right) >= 0.8,
    )

    failures = stored_failures(load_corpus())
    for target, scene in failures:
        others = (failure for failure in failures if failure[0] is not target)
        results.append((target.name, [match.target.name for match in known_bugs(scene, others)]))
    false = [
        {wanted, *known}
        for wanted, known in results
        if any(families[name] != families.get(wanted) for name in known)
    ]
    yield Figure(
        "Matches to another family: those, and each stored failure with its reproducer left out",
        f"{len(false)} of {len(results)} {' '.join(sorted(set[str]().union(*false)))}".strip(),
        "0",
        not false,
    )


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
