"""Stock asv commands on real releases."""

import json
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect
from scripts.history.picture import PANELS

from browser import offline_page
from conftest import HISTORY, ROOT
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_corpus, load_timings
from jaxrepro.system.serve import loopback_server

CALLBACK = "callback_reenters_jax.default"
TITLES = {target.name: target.facts.title for target in [*load_corpus(), *load_timings()]}
TAG = r"jax-v\d+(\.\d+)+"
UPSTREAM = re.compile(rf"https://github.com/jax-ml/jax/(releases/tag/|compare/{TAG}\.\.\.){TAG}")
POINT_OF_A_GRAPH = """(place) => {
  const plot = $("#main-graph").data("plot");
  const [x, y] = plot.getData()[0].data.at(place);
  const [{ left, top }, box] = [plot.pointOffset({ x, y }), $("#main-graph").offset()];
  return [box.left + left, box.top + top - scrollY, $.asv.get_commit_hash(x)];
}"""


@pytest.fixture
def asv(jaxrepro):
    conf = json.loads((ROOT / "asv.conf.json").read_text())
    conf["benchmark_dir"] = str(ROOT / "benchmarks")
    (jaxrepro.folder / "asv.conf.json").write_text(json.dumps(conf))
    return lambda *args, status=0: jaxrepro(*args, program="asv", status=status).stdout


def test_run_records_a_pass_and_then_a_hang_once(jaxrepro, asv):
    out = asv("run", "0.4.31..0.4.33", "--bench", CALLBACK, "-j", 2)
    assert re.findall(r"track_hung +(\S+)", out) == ["0.0", "1.0"]
    assert [(r["jax"], r["outcome"]) for r in jaxrepro.stored()] == [
        ("0.4.31", "pass"),
        ("0.4.33", "hang"),
    ]

    # A run of the harness's own counts as existing too.
    jaxrepro("run", "callback_reenters_jax", "--config", "default", "--jax", "0.4.30", status=0)
    asv("run", "0.4.30..0.4.33", "--bench", CALLBACK, "--skip-existing")
    asv("run", "0.4.30", "--bench", CALLBACK, "--dry-run")
    assert len(jaxrepro.stored()) == 3
    assert re.search(r"\+ .*track_hung", asv("compare", "0.4.30", "0.4.33"))
    assert re.search(r"track_hung .*\n +1\.0", asv("show", "0.4.33"))


def test_new_and_all(jaxrepro, asv):
    newest = [line["jax"] for line in jaxrepro("releases", "--json").lines][-2:]
    flags = ("--bench", "timing.jit_dispatch", "--quick")
    asv("run", newest[0], *flags)
    asv("run", "NEW", *flags)
    assert [record["jax"] for record in jaxrepro.stored()] == newest
    assert "47 commits" in asv(
        "run", "0.4.18..0.12.1", "--bench", "cpu_on_cuda_build.gpu.track_hung"
    )
    assert "3 commits" in asv(
        "run", "ALL", "--steps", 3, "--bench", "cpu_on_cuda_build.gpu.track_hung"
    )


def test_continuous_fails_on_a_new_hang_but_not_on_its_fix(asv):
    flags = ("--bench", f"{CALLBACK}.track_(hung|passed)")
    assert "PERFORMANCE DECREASED" in asv("continuous", "0.4.31", "0.4.33", *flags, status=1)
    assert "PERFORMANCE INCREASED" in asv("continuous", "0.4.33", "0.4.31", *flags)


def test_find_locates_the_slow_loop(asv):
    out = asv("find", "0.4.30..0.4.33", "timing.small_loops.track_while_s")
    assert "Greatest regression found: 0.4.33" in out


def test_continuous_and_compare_take_a_workload(asv):
    bench = "timing.molecular_dynamics.track_run_s"
    assert "DECREASED" in asv("continuous", "0.4.31", "0.4.33", "--quick", "-b", bench, status=1)
    assert re.search(rf"\+ .*{bench}", asv("compare", "0.4.31", "0.4.33"))


def test_check_and_unknown_releases(jaxrepro, asv):
    assert "No problems found" in asv("check")
    assert "yanked" in asv("run", "0.4.32", status=1)
    assert "not in the release table" in asv("compare", "0.4.30", "7.0", status=1)
    assert jaxrepro.stored() == []


def test_the_committed_history_publishes_and_previews_offline(jaxrepro, asv):
    shutil.copytree(HISTORY, jaxrepro.results / "history")
    for machine in (machine_of("small_loops"), "history"):
        compared = asv("compare", "-m", machine, "0.4.31", "0.4.33")
        assert re.search(r"\+ .*small_loops.track_while_s", compared)
    asv("publish")
    server = jaxrepro.start("preview", program="asv", env={"PYTHONUNBUFFERED": "1"})
    try:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
        assert f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
        with offline_page() as page:
            page.goto(f"http://127.0.0.1:{port}/#{CALLBACK}.track_hung")
            expect(page.locator("#main-graph")).to_contain_text("0.4.33")
    finally:
        server.send_signal(signal.SIGINT)
        server.communicate()
    site = jaxrepro.folder / "site/asv"
    versions = json.loads((site / "index.json").read_text())["revision_to_hash"]
    points = json.loads((site / f"graphs/summary/{CALLBACK}.track_hung.json").read_text())
    hung = [versions[str(revision)] for revision, share in points if share]
    assert (hung[0], hung[-1], len(hung), len(points) >= 47) == ("0.4.33", "0.5.0", 7, True)
    # These are here since publishing takes long.
    check_the_regressions(site, versions)
    check_that_the_site_can_be_read(jaxrepro)


def test_a_users_own_runs_are_published_as_a_line_of_their_own(jaxrepro, asv):
    asv("run", "0.4.31..0.4.33", "--bench", f"{CALLBACK}.track_hung")
    asv("publish")
    site = jaxrepro.folder / "site/asv"
    machines = json.loads((site / "index.json").read_text())["params"]["machine"]
    assert machines == ["history", jaxrepro.stored()[0]["machine"]["id"]]
    (listed,) = json.loads((site / "regressions.json").read_text())["regressions"]
    assert listed[0] == f"{CALLBACK}.track_hung"


def standing_steps():
    """Read the steps that the manual shows in bold."""
    for part in (ROOT / "docs/steps.md").read_text().split("\n## ")[1:]:
        phase = next((m for m, name in PANELS.items() if part.startswith(name)), None)
        for release, entries in re.findall(r"^\| ([\d.]+) \|(.*)", part, re.MULTILINE):
            for name, metric, ratio in re.findall(r"\*\*(\w+) (?:`(\w+)` )?([\d.]+)x", entries):
                yield f"timing.{name}.track_{metric or phase}", release, ratio


def check_the_regressions(site, versions):
    listed = [
        (name, versions[str(revision)], f"{after / before:.1f}" if before else "new")
        for name, *_, jumps in json.loads((site / "regressions.json").read_text())["regressions"]
        for _, revision, before, after in jumps
    ]
    timings = [each for each in listed if each[0].startswith("timing.")]
    assert timings and sorted(timings) == sorted(standing_steps())
    order, began = list(versions.values()), []
    for target in (each for each in load_corpus() if each.facts.is_bad_on(order[-1])):
        tested = [version for version in order if not target.facts.leaves_out(version)]
        if good := [version for version in tested if not target.facts.is_bad_on(version)]:
            began.append((target.name, tested[tested.index(good[-1]) + 1]))
    bugs = [(name.split(".")[0], at) for name, at, _ in listed if not name.startswith("timing.")]
    assert sorted(bugs) == sorted(began)


def machine_of(script):
    return max(HISTORY.rglob(f"{script}.jsonl"), key=lambda file: file.stat().st_size).parent.name


def check_that_the_site_can_be_read(jaxrepro):
    jaxrepro("report", "--out", "site", status=0)
    site = jaxrepro.folder / "site"
    benchmarks = json.loads((site / "asv/index.json").read_text())["benchmarks"]
    assert len({each["pretty_name"] for each in benchmarks.values()}) == len(benchmarks)
    feed = set(re.findall(r"https://github[^\"&<]+", (site / "asv/regressions.xml").read_text()))
    assert feed and all(map(UPSTREAM.fullmatch, feed))

    server = loopback_server(site, None)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, offline_page() as page:
        page.goto(f"http://127.0.0.1:{server.server_port}/index.html#/bugs?rows=999")
        page.get_by_role("link", name="numpy_argument_copied").click()
        page.get_by_label("asv graph of").first.click()
        expect(page.locator("#title")).to_contain_text(TITLES["numpy_argument_copied"])
        page.get_by_role("link", name="Bugs by release").click()
        expect(page.locator("h1")).to_contain_text("A large numpy argument")
        page.go_back()

        page.get_by_role("link", name="Regressions").click()
        table = page.locator("#regressions-body table").first
        for live in ("numpy_argument_copied", "gather_then_sum", "stacked_scalars_compile"):
            expect(table).to_contain_text(TITLES[live])
        assert not re.search("track_|Commit", table.inner_text())
        factors = table.locator("tbody td:nth-child(4)").all_inner_texts()
        assert "new" in factors
        assert min(float(each[:-1]) for each in factors if each != "new") >= 1.3

        page.get_by_role("link", name="Benchmark list").click()
        expect(page.locator("#summarylist-body tbody tr").first).to_contain_text(": Run time")
        for name, quantity, colour in (
            ("stiff_ode", "Run time", "positive-change"),  # which asv shows in red
            ("poisson_negative_count", "Runs that pass", "positive-change"),
            ("poisson_negative_count", "Runs that raise", "positive-change"),
            ("callback_reenters_jax", "Runs that pass", "negative-change"),
        ):
            row = page.locator("#summarylist-body tr", has_text=f"{TITLES[name]}: {quantity}")
            expect(row.locator(f".{colour}")).to_have_count(1)
        links = page.locator("td a[href^=https]").evaluate_all("all => all.map(a => a.href)")
        assert any("/compare/" in link for link in links)
        assert all(map(UPSTREAM.fullmatch, links))

        check_a_graph(page, f"http://127.0.0.1:{server.server_port}/asv/index.html")
        page.get_by_role("link", name="Bugs by release").click()
        expect(page.locator("h1")).to_have_text(TITLES["stiff_ode"])
        server.shutdown()


def check_a_graph(page, address):
    page.goto(f"{address}#timing.stiff_ode.gpu.track_run_s")  # which has no value
    expect(page.locator(".benchmark-text").first).to_have_text("Run time")
    expect(page.locator("#error")).to_be_hidden()
    for width in (390, 1024):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto("about:blank")
        page.goto(f"{address}#timing.stiff_ode.track_run_s")
        labels = page.locator("#main-graph > div[style*='font-size:smaller']")
        expect(labels.first).to_have_text(load_table().releases[-1].version)
        bar, boxes = page.locator("#nav").bounding_box(), [x.bounding_box() for x in labels.all()]
        assert len(boxes) > 12 and all(box["y"] >= bar["y"] + bar["height"] for box in boxes)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for place in (-3, -2):
        x, y, release = page.evaluate(POINT_OF_A_GRAPH, place)
        page.mouse.move(x, y)
        expect(page.locator(".tooltip-inner")).to_contain_text(f"@ {release}")
