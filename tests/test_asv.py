"""Stock asv commands on real releases."""

import json
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import offline_page
from conftest import HISTORY, ROOT
from jaxrepro.reports.serve import loopback_server

CALLBACK = "callback_reenters_jax.default"
TAG = r"jax-v\d+(\.\d+)+"
UPSTREAM = re.compile(rf"https://github.com/jax-ml/jax/(releases/tag/|compare/{TAG}\.\.\.){TAG}")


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


@pytest.mark.slow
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


@pytest.mark.slow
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
    shutil.copytree(HISTORY, jaxrepro.results)
    compared = asv("compare", "-m", machine_of("small_loops"), "0.4.31", "0.4.33")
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
    check_that_the_site_can_be_read(jaxrepro)  # here, since publishing takes long


def machine_of(script):
    return max(HISTORY.rglob(f"{script}.jsonl"), key=lambda file: file.stat().st_size).parent.name


def choose_the_machine_of(page, script):
    """asv lists one machine at a time."""
    page.locator("#summarylist-navigation").get_by_text(machine_of(script)).click()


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
        page.goto(f"http://127.0.0.1:{server.server_port}/index.html")
        page.get_by_role("link", name="numpy_argument_copied").click()
        page.get_by_label("asv graph of").first.click()
        expect(page.locator("#title")).to_contain_text("numpy_argument_copied")
        page.get_by_role("link", name="Bugs by release").click()
        expect(page.locator("h1")).to_contain_text("A large numpy argument")
        page.go_back()

        page.get_by_role("link", name="Regressions").click()
        table = page.locator("#regressions-body table").first
        for live in ("numpy_argument_copied", "gather_then_sum", "stacked_scalars_compile"):
            expect(table).to_contain_text(re.compile(rf"{live}.default.track_\w+_cpu_s"))
        factors = table.locator("tbody td:nth-child(4)").all_inner_texts()
        assert "new" in factors
        assert min(float(each[:-1]) for each in factors if each != "new") >= 1.3

        page.get_by_role("link", name="Benchmark list").click()
        choose_the_machine_of(page, "stiff_ode")
        expect(page.locator("tr", has_text="stiff_ode: run_s")).to_have_count(1)
        choose_the_machine_of(page, "poisson_negative_count")
        for name, colour in (
            ("poisson_negative_count: passed", "positive-change"),  # which asv shows in red
            ("poisson_negative_count: failed", "positive-change"),
            ("callback_reenters_jax: passed", "negative-change"),
        ):
            expect(page.locator("tr", has_text=name).locator(f".{colour}")).to_have_count(1)
        links = page.locator("td a[href^=https]").evaluate_all("all => all.map(a => a.href)")
        assert any("/compare/" in link for link in links)
        assert all(map(UPSTREAM.fullmatch, links))

        page.get_by_role("link", name="Bugs by release").click()
        expect(page.locator("#matrix")).to_be_visible()
        server.shutdown()
