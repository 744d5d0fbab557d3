"""Figures for how well triage tells which known bug a program has met."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jaxrepro.diagnose.known_bugs.by_failure import known_bugs, stored_failures
from jaxrepro.programs.targets import load_corpus
from scripts.bench.common import ROOT, Figure, jaxrepro, scratch


def _families() -> dict[str, str]:
    return {target.name: target.facts.family or target.name for target in load_corpus()}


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
    families = _families()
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
