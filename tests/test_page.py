"""The site in a real browser, at a desktop's width and a phone's."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from browser import offline_page
from conftest import BIN, HERE, ROOT
from jaxrepro.corpus.targets import load_corpus
from jaxrepro.reports.site.words import line_to_paste, where_it_goes_wrong

HISTORY = ("--results", ROOT / "results/history")
WIDTHS = pytest.mark.parametrize("width", [1280, 390])
WINDOW = ["0.5.0", "0.4.38", "0.4.37", "0.4.36", "0.4.35", "0.4.34", "0.4.33"]
CORPUS = {target.name: target for target in load_corpus()}
LOG = """
2026-03-02 09:14:07 INFO trainer: step 25861 of 40000, loss 0.413
F0302 09:14:08.120394   77120 /home/me/xla/hlo_sharding.cc:1204] Check failed: !IsManual()
*** Check failure stack trace: ***
    @     0x7f3a1c2b4e10  absl::log_internal::LogMessage::SendToLog()
  File "/home/me/lib/python3.12/site-packages/jax/_src/compiler.py", line 362 in backend_compile
Aborted (core dumped)
"""


def command(*args):
    return subprocess.check_output([BIN / "jaxrepro", *args], text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command("report", *HISTORY, "--out", folder)
    return (folder / "index.html").as_uri()


def cell(page, row, version):
    return page.locator(f'tr[data-row="{row}"] [data-jax="{version}"]')


def each(locator, attribute):
    locator.first.wait_for()
    return locator.evaluate_all("(all, name) => all.map((e) => e.getAttribute(name))", attribute)


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@WIDTHS
def test_the_matrix(site, width):
    with offline_page(width) as page:
        page.goto(site)
        hangs = page.locator('tr[data-row="callback_reenters_jax default"] .hang')
        assert each(hangs, "data-jax") == WINDOW
        newest = page.locator("#matrix thead [data-jax]").first
        assert newest.inner_text() == page.evaluate("DATA.newest")
        assert newest.bounding_box()["x"] < width - 100 and fits_its_width(page)
        signs = page.locator(".legend .mark").all_inner_texts()
        assert len(set(signs)) == len(signs) > 10 and all(signs)
        while page.locator("#more").count():
            page.locator("#more").click()
        expect(cell(page, "while_copies_its_carry default", "0.7.1")).to_have_text("S")
        expect(cell(page, "small_loops default", "0.4.33")).to_have_text("S")
        expect(cell(page, "small_loops default", "0.4.31")).to_have_text("✓")

        for name, value in (("outcome", "hang"), ("from", "0.8.0"), ("to", "0.8.0")):
            page.select_option(f"[name={name}]", value)
        lucky = cell(page, "callback_on_one_cpu default", "0.8.0")
        expect(lucky).to_have_text("h?")
        rows = each(page.locator("tr[data-row]"), "data-row")
        assert not any(row.startswith(("pad_corners", "poisson")) for row in rows)

        page.get_by_role("link", name="Timings").click()
        page.reload()
        page.get_by_role("link", name="Bugs", exact=True).click()
        assert each(page.locator("tr[data-row]"), "data-row") == rows
        lucky.click()
        expect(page.locator("#runs")).to_contain_text("about 15% of runs")
        page.go_back()
        expect(lucky).to_be_focused()
        page.go_forward()
        expect(page.locator("#runs")).to_be_in_viewport()
        assert fits_its_width(page)


def test_by_keyboard_alone(site):
    with offline_page() as page:
        page.goto(f"{site}#/bugs?tag=callback")
        page.locator("#matrix").wait_for()
        stops = 0
        while not page.evaluate("document.activeElement.closest('#matrix')"):
            page.keyboard.press("Tab")
            assert (stops := stops + 1) < 15
        for key in ("End", "Home", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowUp"):
            page.keyboard.press(key)
        there = cell(page, "callback_reenters_jax default", page.evaluate("VERSIONS.at(-2)"))
        expect(there).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#runs h2")).to_be_focused()
        page.go_back()
        expect(there).to_be_focused()
        page.keyboard.press("Tab")
        assert not page.evaluate("document.activeElement.closest('#matrix')")


@WIDTHS
def test_is_this_my_bug(site, width):
    with offline_page(width) as page:
        page.goto(site)
        results = page.locator("#results > li")
        for query, first, why in (
            ("#25861", "callback_reenters_jax", "issues/25861"),
            ("https://github.com/jax-ml/jax/issues/39103#top", "matvec_then_sum", "39103"),
            ("49c80e68", "eig_nonfinite", "commit/49c80e68"),
            ("EnforceNotMet", "gloo_threads_psum", "EnforceNotMet"),
            ("jnp.pad", "pad_corners", "jnp.pad"),
            (LOG, "shard_map_explicit_closure", "Same message"),
        ):
            page.fill("#query", query)
            expect(results.first).to_have_attribute("data-name", first)
            expect(results.first.locator(".why")).to_contain_text(why)
        expect(results.first).to_contain_text("It crashes")
        assert results.count() == 1 and fits_its_width(page)
        page.reload()
        expect(page.locator("#query")).to_have_value(LOG)
        for query, found in (
            ("Check failed", "int4_constant_matmul"),
            ("Segmentation fault", "unused_inner_loop"),
        ):
            page.fill("#query", query)
            expect(page.locator(f'[data-name="{found}"]')).to_be_visible()
        page.fill("#query", "TypeError: can only concatenate str (not 'int') to str, in my loader")
        expect(page.get_by_role("status")).to_contain_text("No bug matches")
        page.go_back()
        expect(page.locator("#matrix")).to_be_visible()


@pytest.mark.parametrize(
    ("width", "old", "new"), [(1280, "0.4.31", "0.6.2"), (390, "0.12.1", "0.7.1")]
)
def test_an_upgrade_has_the_answer_of_compare(site, width, old, new):
    said = list(map(json.loads, command("compare", old, new, "--json", *HISTORY).splitlines()))
    keys = "change", "repro", "config", "metric"
    wanted = {" ".join(line[k] for k in keys if k in line): line.get("ratio") for line in said}
    listed = map(json.loads, command("list", "--jax", old, "--json").splitlines())
    with offline_page(width) as page:
        page.goto(f"{site}#/upgrade")
        page.select_option("[name=from]", old)
        shown = each(page.locator("#broken > li, #not-its-fault > li"), "data-name")
        assert shown == [bug["name"] for bug in sorted(listed, key=lambda b: b["cause"] != "jax")]
        page.select_option("[name=to]", new)
        changes = page.locator("[data-change]")
        ratios = (text and float(text) for text in each(changes, "data-ratio"))
        assert dict(zip(each(changes, "data-change"), ratios, strict=True)) == pytest.approx(wanted)
        assert {"comes", "goes", "slower", "faster"} <= {line["change"] for line in said}
        assert fits_its_width(page)
        page.go_back()
        expect(page.locator("#broken")).to_be_visible()


@WIDTHS
def test_a_bugs_own_page(site, width):
    target = CORPUS["callback_reenters_jax"]
    with offline_page(width) as page:
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.goto(f"{site}#/script/{target.name}")
        for text in (
            "It hangs (deadlock) on jax 0.4.33 to 0.5.0.",
            "It is a fault in jax",
            'jax.config.update("jax_cpu_enable_async_dispatch", False)',
            "np.asarray(step), np.asarray(last)  # first in the callback",
            "innermost first",
            "jax-ml/jax/issues/25861",
            "jaxrepro run callback_reenters_jax --config default --jax 0.5.0,0.5.1",
        ):
            expect(page.locator("article")).to_contain_text(text)
        page.get_by_label("Copy the script").click()
        assert page.evaluate("navigator.clipboard.readText()") == target.source
        with page.expect_download() as download:
            page.get_by_text(f"Download {target.name}.py").click()
        assert download.value.path().read_text() == target.source
        assert fits_its_width(page)

        page.goto(f"{site}#row={target.name}+default&jax=0.4.33")
        expect(page.locator("#runs")).to_contain_text("if step == last:")
        page.goto(f"{site}#/script/%zz")
        expect(page.locator("h1")).to_have_text("No such script")


@WIDTHS
def test_timings(site, width):
    with offline_page(width) as page:
        page.goto(f"{site}#/timings")
        assert fits_its_width(page)
        page.get_by_role("link", name="sparse_solve").click()
        figure = page.locator("article figure", has_text="run_s")
        expect(
            figure.locator("text.step", has_text=re.compile(r"0\.4\.33 ↑\d\d+x"))
        ).to_be_visible()
        assert figure.locator(".interval").count() > 40


@pytest.mark.parametrize("target", CORPUS.values(), ids=CORPUS)
def test_each_bug_has_plain_words_and_a_line_for_each_workaround(target):
    configs = target.facts.configs
    assert target.facts.cause and ".." not in where_it_goes_wrong(target.facts)
    for config in (each for each in configs if each.role == "workaround"):
        line = line_to_paste(config, configs[0])
        assert compile(line, config.name, "exec").co_names, line


def test_html_in_names_and_output_stays_text(jaxrepro):
    markup = "</script><img src=x onerror=alert(1)>/*DATA*/"
    name = jaxrepro.script(f"print({markup!r}); raise ValueError({markup!r})", "<img src=x>+#?.py")
    jaxrepro("run", name, *HERE, "--", markup, status=1)
    jaxrepro("report", status=0)
    with offline_page() as page:
        page.goto((jaxrepro.folder / "site/index.html").as_uri())
        expect(page.locator("#matrix")).to_contain_text(name)
        page.locator("#matrix .error").click()
        expect(page.locator("#runs")).to_contain_text(f"ValueError: {markup}")
        page.go_back()
        page.fill("#query", markup)
        expect(page.locator("#results > li").first).to_contain_text(markup)
        assert page.locator("img").count() == 0


def test_somebody_elses_page_is_not_overwritten(jaxrepro):
    jaxrepro.script("mine", "site/index.html")
    jaxrepro("report", status=2)
    assert (jaxrepro.folder / "site/index.html").read_text() == "mine"
