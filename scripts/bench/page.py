"""Figures for the site, in Chromium."""

import itertools
import random
import re
import runpy
import statistics
import subprocess
import tarfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_corpus, load_timings
from jaxrepro.run.record import Record
from jaxrepro.run.store.files import Store
from jaxrepro.run.verdict.outcome import DURING_EXIT
from jaxrepro.track.history.matrix import Matrix
from jaxrepro.track.site.build import write_site
from scripts.bench.common import ROOT, Figure, scratch

AXE = "axe-core@4.10.3"
BUGS = 500
HISTORY = Store(ROOT / "results").history
VIEWS = {
    "matrix": "bugs",
    "search": "bugs?q=Check+failed",
    "upgrade": "upgrade?from=0.4.31&to=0.6.2",
    "release": "upgrade?to=0.8.2",
    "bug": "script/callback_reenters_jax?config=default&jax=0.4.33",
    "slowdown": "script/scan_small_matrix",
    "timings": "timings",
    "workload": "script/sparse_solve",
}
offline_page = runpy.run_path(str(ROOT / "tests/browser.py"))["offline_page"]
_TIME_A_SEARCH = """async (text) => {
  const [box, began] = [byId("query"), performance.now()];
  box.value = text;
  box.dispatchEvent(new Event("input"));
  await loadSearchIndex();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - began;
}"""


@contextmanager
def site(matrix: Matrix | None = None) -> Iterator[str]:
    """Its address. With no matrix, it has the committed history."""
    targets = *load_corpus(), *load_timings()
    matrix = matrix or Matrix(targets, keep_examples=True).extend(HISTORY.records())
    with scratch() as folder:
        yield write_site(matrix, load_table(), folder).as_uri()


def _as_pasted(record: Record, chance: random.Random) -> str:
    """Its message under a traceback, from another machine and another program."""
    frames = [
        frame for stack in record["stacks"] if stack.get("culprit") for frame in stack["frames"]
    ]
    lines = [
        "Traceback (most recent call last):",
        f'  File "/home/me/project/train.py", line {chance.randrange(400)}, in main',
        *(
            f'  File "/opt/{each["file"]}", line {chance.randrange(4000)}, in {each["function"]}'
            for each in frames[::-1]
            if "source" not in each
        ),
        record["message"].removeprefix(DURING_EXIT).strip(": "),
    ]
    text = re.sub(r"<env>|<tmp>|repros/\w+", "/srv/jobs/run7", "\n".join(lines))
    return re.sub(r"0x[\da-f]+|\d{9,}", lambda _: str(hex(chance.getrandbits(44))), text)


def _failures_with_a_message() -> list[Record]:
    names = [target.name for target in load_corpus()]
    failures = (
        record for record in HISTORY.records(names) if record["outcome"] in ("error", "crash")
    )
    return [record for record in failures if record["message"].removeprefix(DURING_EXIT)]


def pasted_messages() -> Iterator[Figure]:
    chance, failures = random.Random(0), _failures_with_a_message()
    with site() as address, offline_page() as page:
        page.goto(address)
        found = page.evaluate(
            "async (texts) => { const index = await loadSearchIndex();"
            "return texts.map((text) => index.search(text).results.map((r) => r.subject.name)) }",
            [_as_pasted(record, chance) for record in failures],
        )
    pairs = list(zip(failures, found, strict=True))
    bugs = len({record["repro"] for record in failures})
    first, three = (sum(r["repro"] in names[:count] for r, names in pairs) for count in (1, 3))
    yield Figure(
        "A stored error's or crash's message finds its bug among the first three",
        f"{three} of {len(pairs)}, from {bugs} bugs; first for {first}",
        "95%",
        three >= 0.95 * len(pairs),
    )


def _many_bugs() -> Matrix:
    """The corpus and its runs, copied under new names."""
    originals = itertools.islice(itertools.cycle(load_corpus()), BUGS)
    copies = [
        (each.name, replace(each, name=f"{each.name}_{n}")) for n, each in enumerate(originals)
    ]
    matrix = Matrix([*(copy for _, copy in copies), *load_timings()], keep_examples=True)
    for name, copy in copies:
        matrix.extend({**record, "repro": copy.name} for record in HISTORY.records([name]))
    return matrix.extend(HISTORY.records(each.name for each in load_timings()))


def large_page() -> Iterator[Figure]:
    chance = random.Random(0)
    pasted = [_as_pasted(each, chance) for each in chance.sample(_failures_with_a_message(), 15)]
    queries, opened = ["Segmentation fault", "#25861", "scan", "dead", "Check failed", *pasted], []
    with site(_many_bugs()) as address, offline_page() as page:
        for _ in range(5):
            page.goto("about:blank")
            began = time.perf_counter()
            page.goto(address)
            page.locator("#matrix td").first.wait_for()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            opened.append(time.perf_counter() - began)
        first_ms, *searches_ms = (page.evaluate(_TIME_A_SEARCH, each) for each in ["pad", *queries])
    view_s = statistics.median(opened)
    yield Figure(f"First view with {BUGS} bugs", f"{view_s:.2f} s", "1 s", view_s < 1)
    yield Figure(
        "A search in it, until it is drawn",
        f"median {statistics.median(searches_ms):.0f} ms, slowest {max(searches_ms):.0f} ms; "
        f"{first_ms:.0f} ms for the first, which builds the index",
        "100 ms",
        max(searches_ms) < 100,
    )


def _axe_source(folder: Path) -> str:
    subprocess.run(["npm", "pack", "--silent", AXE], cwd=folder, check=True, capture_output=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        source = archive.extractfile("package/axe.min.js")
        assert source
        return source.read().decode()


def accessibility() -> Iterator[Figure]:
    findings: list[dict[str, Any]] = []
    with scratch() as folder, site() as address:
        axe = _axe_source(folder)
        for width, colours in ((1280, "light"), (390, "dark")):
            with offline_page(width) as page:
                page.emulate_media(color_scheme=colours)
                for name, view in VIEWS.items():
                    page.goto("about:blank")
                    page.goto(f"{address}#/{view}")
                    page.locator("h1").wait_for()
                    page.add_script_tag(content=axe)
                    for each in page.evaluate("axe.run({resultTypes: ['violations']})")[
                        "violations"
                    ]:
                        print(
                            name, width, each["impact"], each["id"], each["nodes"][0]["html"][:100]
                        )
                        findings.append(each)
    grave = sum(each["impact"] in ("serious", "critical") for each in findings)
    yield Figure(
        f"axe-core on {len(VIEWS)} views, at two widths",
        f"{grave} serious or critical, and {len(findings) - grave} lesser",
        "none serious or critical",
        not grave,
    )
