"""Figures for `jaxrepro triage` and `jaxrepro guard`."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jaxrepro.corpus.targets import load_corpus
from jaxrepro.store.files import Store
from jaxrepro.triage.known import known_bugs, stored_failures
from scripts.bench.common import BIN, CALLBACK, ROOT, Figure, built, jaxrepro, scratch, timed, write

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


def callback_triage() -> Iterator[Figure]:
    built("0.4.18..0.12.1")
    with scratch() as folder:
        command = [
            str(BIN / "jaxrepro"),
            "triage",
            CALLBACK,
            "--jax",
            "0.4.38",
            "--results",
            "results",
        ]
        began, first = time.perf_counter(), float("inf")
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as triage:
            for line in triage.stdout or ():
                print(line, end="")
                if "A callback is waiting" in line:
                    first = min(first, time.perf_counter() - began)
        total = time.perf_counter() - began
    met = triage.returncode == 0 and first <= 15 and total <= 240
    yield Figure(
        "Triage of the callback", f"diagnosis {first:.0f} s, all {total:.0f} s", "15 s, 240 s", met
    )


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
    right = [known[:1] == [wanted] for wanted, known in results if wanted != "none"]
    yield Figure(
        "Rewrites with the right first match",
        f"{sum(right)} of {len(right)}",
        "80%",
        statistics.fmean(right) >= 0.8,
    )

    failures = stored_failures(load_corpus())
    for target, scene in failures:
        others = (failure for failure in failures if failure[0] is not target)
        results.append((target.name, [match.target.name for match in known_bugs(scene, others)]))
    false = [{wanted, *known} for wanted, known in results if set(known) - {wanted}]
    yield Figure(
        "False matches, of those and of each stored failure with its reproducer left out",
        f"{len(false)} of {len(results)}, among {', '.join(sorted(set[str]().union(*false)))}",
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
