"""Figures for asv, `compare` and the page."""

import itertools
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from jaxrepro.run.store.files import Store
from scripts.bench.common import (
    BIN,
    CALLBACK,
    ROOT,
    Figure,
    Timed,
    built,
    peak_memory_mb,
    scratch,
    timed,
)
from scripts.bench.page import offline_page


def _asv(folder: Path, *args: str) -> Timed:
    conf = json.loads((ROOT / "asv.conf.json").read_text())
    (folder / "asv.conf.json").write_text(
        json.dumps(conf | {"benchmark_dir": str(ROOT / "benchmarks")})
    )
    return timed(BIN / "asv", *args, cwd=folder, env={"JAXREPRO_RESULTS": str(folder / "results")})


def asv_cost() -> Iterator[Figure]:
    releases = built("0.4.28..0.4.31")
    with scratch() as folder:
        shutil.copytree(ROOT / "results", folder / "results")
        _asv(folder, "check")
        through_asv = _asv(folder, "run", "0.4.28..0.4.31", "--bench", CALLBACK)
        direct = timed(
            BIN / "jaxrepro", "run", CALLBACK, "--jax", "0.4.28..0.4.31", "--results", folder
        )
    assert through_asv.status == direct.status == 0
    cost = (through_asv.seconds - direct.seconds) / len(releases)
    yield Figure("asv's cost over jaxrepro run, a release", f"{cost:.1f} s", "2 s", cost <= 2)


def slow_loop() -> Iterator[Figure]:
    name = "timing.small_loops.track_while_s"
    built("0.4.28..0.4.36")
    with scratch() as folder:
        located = "found: 0.4.33" in _asv(folder, "find", "0.4.28..0.4.36", name).stdout
        by_asv = any(
            line.startswith("| +") and name in line
            for line in _asv(folder, "compare", "0.4.31", "0.4.33").stdout.splitlines()
        )
        changes = timed(
            BIN / "jaxrepro",
            "compare",
            "0.4.31",
            "0.4.33",
            "--json",
            "--results",
            folder / "results",
        )
    ratio = next((line["ratio"] for line in changes.lines if line["metric"] == "while_s"), 0)
    measured = f"compare {ratio:.0f}x; asv compare {by_asv}; asv find {located}"
    yield Figure(
        "The while loop, 0.4.31 to 0.4.33", measured, "all three", ratio > 30 and by_asv and located
    )


def large_report() -> Iterator[Figure]:
    """The committed runs, copied under new ids until there are 100,000."""
    records = itertools.cycle(Store(ROOT / "results").records())
    with scratch() as folder:
        (file := folder / "runs/copies/all.jsonl").parent.mkdir(parents=True)
        with file.open("w") as out:
            for number, record in zip(range(100_000), records, strict=False):
                print(json.dumps({**record, "id": f"{number:012x}"}), file=out)
        began = time.perf_counter()
        peak = peak_memory_mb(
            BIN / "jaxrepro", "report", "--results", folder, "--out", folder / "site"
        )
        seconds = time.perf_counter() - began
        with offline_page() as page:
            page.set_content("The browser starts its renderer and loads its fonts here.")
            began = time.perf_counter()
            page.goto((folder / "site/index.html").as_uri())
            page.locator("#matrix .hang").first.click()
            page.locator("#runs pre").first.wait_for()
            usable = time.perf_counter() - began
    met = seconds < 10 and peak < 500
    yield Figure(
        "report on 100,000 records", f"{seconds:.1f} s, {peak:.0f} MB", "10 s, 500 MB", met
    )
    yield Figure("That page, until a cell is open", f"{usable:.1f} s", "2 s", usable < 2)
