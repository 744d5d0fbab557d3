"""The site in a real browser, at a desktop's width and a phone's."""

import json
import random
import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import offline_page
from conftest import BIN, HERE, ROOT
from jaxrepro.diagnose.known_bugs.by_failure import stored_failures
from jaxrepro.diagnose.known_bugs.messages import KnownMessage, first_sentence
from jaxrepro.envs.releases.table import load_table
from jaxrepro.programs.targets import load_corpus
from jaxrepro.run.store.files import Store
from jaxrepro.system.machine import this_machine
from jaxrepro.track.history.compare import compare_rows
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.load import load_matrix
from jaxrepro.track.site.words import line_to_paste, where_it_goes_wrong

HISTORY = ("--results", ROOT / "results/history")
WIDTHS = pytest.mark.parametrize("width", [1280, 390])
WINDOW = ["0.5.0", "0.4.38", "0.4.37", "0.4.36", "0.4.35", "0.4.34", "0.4.33"]
SLOW_LOOPS = ["0.11.1", "0.5.2", "0.5.1", *WINDOW]
CORPUS = {target.name: target for target in load_corpus()}
RAISED = ("error", "crash")
STRANGERS = [
    "NotImplementedError: Please open an issue at https://github.com/google/flax/issues !",
    "Program received signal SIGSEGV.\n#72 0x00007f in run ()\n#73 0x00007f in main () at a.c:3",
    "See https://github.com/numpy/numpy/issues/25861 for why the build has stopped working",
]
LOG = """
2026-03-02 09:14:07 INFO trainer: step 25861 of 40000, loss 0.413
F0302 09:14:08.120394   77120 /home/me/xla/hlo_sharding.cc:1204] Check failed: !IsManual()
*** Check failure stack trace: ***
    @     0x7f3a1c2b4e10  absl::log_internal::LogMessage::SendToLog()
  File "/home/me/lib/python3.12/site-packages/jax/_src/compiler.py", line 362 in backend_compile
Aborted (core dumped)
"""


LISTS_OF_THE_PAGE = """async (pairs) => {
  const [tables, name] = [await load("upgrades"), (row) => [row.subject.name, row.label]];
  return JSON.stringify(pairs.map((pair) => {
    const [sure = [], doubts = []] = timingChanges(tables, ...pair);
    return [
      bugChanges(tables, ...pair).map((b) => [b.change, ...name(b.row), b.before, b.after]),
      ...[sure, doubts].map((some) => some.map((t) => [...name(t.row), t.metric, t.ratio])),
    ];
  }));
}"""


def command(*args):
    return subprocess.check_output([BIN / "jaxrepro", *args], text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command("report", *HISTORY, "--out", folder)
    return (folder / "index.html").as_uri()


def visit(page, address):
    """Load it afresh, and wait. After a mere change of the hash, the old view stays a moment."""
    page.goto("about:blank")
    page.goto(address)
    page.locator("#view h1").wait_for()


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
        visit(page, site)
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
        slow = each(page.locator('tr[data-row="small_loops default"] .slowdown'), "data-jax")
        assert slow == SLOW_LOOPS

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
        visit(page, f"{site}#/bugs?tag=callback")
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
        visit(page, site)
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
        visit(page, f"{site}#/upgrade")
        page.select_option("[name=from]", old)
        shown = each(page.locator("#broken > li, #not-its-fault > li"), "data-name")
        assert shown == [bug["name"] for bug in sorted(listed, key=lambda b: b["cause"] != "jax")]
        assert page.locator("[aria-label='Newer releases'] tbody tr").count() > 0
        page.select_option("[name=to]", new)
        changes = page.locator("[data-change]")
        ratios = (text and float(text) for text in each(changes, "data-ratio"))
        assert dict(zip(each(changes, "data-change"), ratios, strict=True)) == pytest.approx(wanted)
        assert page.locator("#not-compared li").count() > 0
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
        visit(page, f"{site}#/timings")
        expect(page.locator("main")).to_contain_text(
            "small model of a real program, and ran on a CPU"
        )
        entry = page.locator('[data-name="sparse_solve"]')
        expect(entry).to_contain_text("Run time: fastest on")
        assert fits_its_width(page) and page.evaluate("document.body.scrollHeight") < 5 * 900
        entry.get_by_role("link").click()
        figure = page.locator("article figure[data-metric=run_s]")
        expect(
            figure.locator("text.step", has_text=re.compile(r"0\.4\.33 ↑\d\d+x"))
        ).to_be_visible()
        assert figure.locator(".interval").count() > 40
        page.locator(".values summary").press("Enter")
        slowed = page.locator('.values [data-jax="0.4.33"] td').first
        expect(slowed).to_be_visible()
        expect(slowed).to_contain_text(re.compile(r" to .*\d\dx slower"))
        best = page.locator(".best [data-metric=run_s] b").inner_text()
        expect(page.locator(f'.values [data-jax="{best}"] td').first).to_contain_text("best")
        assert fits_its_width(page)

        page.goto(f"{site}#/script/brax_rollout")
        expect(page.locator(".gap")).to_contain_text("0.4.27 to 0.4.28: the brax of that day")
        page.goto(f"{site}#/script/brax_pendulum")
        expect(page.locator("figcaption").first).to_contain_text("nothing to compare")


def test_the_page_has_the_lists_of_compare_for_every_upgrade_and_some_downgrades(site):
    machine, versions = this_machine()["id"], [each.version for each in load_table().releases]
    rows = [Estimates(row, machine) for row in load_matrix(Store(HISTORY[1])).rows]
    upgrades = list(combinations(versions, 2))
    pairs = upgrades + [pair[::-1] for pair in random.Random(0).sample(upgrades, 50)]
    with offline_page() as page:
        visit(page, site)
        shown = json.loads(page.evaluate(LISTS_OF_THE_PAGE, pairs))
    for (old, new), lists in zip(pairs, shown, strict=True):
        result = compare_rows(rows, old, new, machine)
        bugs = (bug for bug in result.bugs + result.one_sided if bug.change != "stays")
        said = [
            [[bug.change, bug.row.repro, bug.row.label, bug.before, bug.after] for bug in bugs],
            *(
                [[each.row.repro, each.row.label, each.metric, each.ratio] for each in timings]
                for timings in (result.timings, result.unconfirmed)
            ),
        ]
        assert list(map(sorted, lists)) == list(map(sorted, said)), (old, new)


def test_untested_is_not_good_and_a_workaround_is_one_for_that_release(site):
    with offline_page() as page:
        page.goto(f"{site}#/script/numpyro_xlogy_integer")
        expect(page.locator("article")).to_contain_text("It is untested on jax 0.7.0 and 0.10.0.")
        page.goto(f"{site}#/upgrade?to=0.7.0")
        expect(page.locator("#untested")).to_contain_text("numpyro_xlogy_integer")
        for version in ("0.4.38", "0.7.0", "0.12.2"):
            visit(page, f"{site}#/upgrade?to={version}")
            expect(page.locator("h2").first).to_contain_text(version)
            for bug in map(json.loads, command("list", "--jax", version, "--json").splitlines()):
                card = page.locator(f'[data-name="{bug["name"]}"] .workaround')
                offered = [f"Workaround on {version}: {text}." for text in bug["workarounds"]]
                assert card.all_inner_texts() == offered[:1]


def test_a_load_that_failed_can_be_tried_again(site, tmp_path):
    shutil.copytree(Path(site.removeprefix("file://")).parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "rows").rename(tmp_path / "away")
    with offline_page() as page:
        page.goto(f"{(tmp_path / 'index.html').as_uri()}#/bugs?q=svd")
        expect(page.locator("h1")).to_have_text("This view cannot be shown")
        (tmp_path / "away").rename(tmp_path / "rows")
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#results")).to_contain_text("svd_of_infinity")


def test_the_address_the_focus_and_a_phones_row(site):
    with offline_page(390) as page:
        visit(page, f"{site}#/upgrade")
        entries = page.evaluate("history.length")
        for _ in range(4):
            page.locator("[name=from]").press("ArrowDown")
        expect(page.locator("[name=from]")).to_be_focused()
        assert page.evaluate("history.length") == entries + 1

        page.goto(f"{site}#/bugs?q=hangs")
        third = page.locator("#results h3 a").nth(2)
        third.press("Enter")
        expect(page.locator("article")).to_be_visible()
        page.go_back()
        expect(third).to_be_focused()

        for view in ("bugs?from=", "upgrade?to=", "script/pad_corners?config=default&jax="):
            page.goto(f"{site}#/{view}0.4.32")
            expect(page.locator("#notice")).to_contain_text("0.4.32: it was yanked")

        visit(page, f"{site}#/script/callback_reenters_jax")
        newest_bad = cell(page, "callback_reenters_jax default", WINDOW[0])
        label = page.locator("#matrix tbody th").first.bounding_box()
        assert label["x"] + label["width"] <= newest_bad.bounding_box()["x"] < 340


def search(page, texts):
    """Give each text's results, and whether the page calls them a match or lists them as found."""
    return page.evaluate(
        """async (texts) => {
          const index = await loadSearchIndex();
          return texts.map((text) => index.search(text)).map(({ grade, results }) => ({
            isMatch: grade === MATCH, isFound: grade <= HAS_THE_WORDS,
            names: results.map(({ subject }) => subject.name),
          }));
        }""",
        list(texts),
    )


def test_a_title_a_first_sentence_and_plain_words_find_their_bugs(site):
    failures = (each for each in stored_failures(CORPUS.values()) if each[1].outcome in RAISED)
    sentences = {(t.name, first_sentence(s.message)) for t, s in failures}
    sentences = [(name, text) for name, text in sentences if KnownMessage.of(text)]
    with offline_page() as page:
        visit(page, site)
        titles = search(page, (target.facts.title for target in CORPUS.values()))
        assert [each["isMatch"] and each["names"][0] for each in titles] == list(CORPUS)
        found = search(page, (f"[rank0]: 12:00:07 {text}" for _, text in sentences))
        for (name, text), each in zip(sentences, found, strict=True):
            is_telling = not CORPUS[name].facts.common_error
            assert (each["names"][0], each["isMatch"]) == (name, is_telling), text
        hanging = {n for n, t in CORPUS.items() if t.facts.category == "hang"}
        on_one = {name for name in hanging if CORPUS[name].facts.is_bad_on("0.4.38")}
        for text, wanted in {
            "hangs": hanging,
            "freezes": hanging,
            "hang 0.4.38": on_one,
            "svd hangs": {"svd_of_infinity"},
            "numpyro nan gradients": {"numpyro_impossible_category"},
            "ValueError: number of sorted inputs": {"sort_many_operands"},
        }.items():
            (each,) = search(page, [text])
            assert each["isFound"] and wanted <= set(each["names"]), text
        assert not set(search(page, ["hang 0.4.38"])[0]["names"]) & (hanging - on_one)


def test_everyday_mistakes_match_nothing_and_triage_agrees_on_messages(site, jaxrepro):
    jaxrepro("run", ROOT / "tests/everyday_mistakes.py", "--jax", "0.4.38", "--in-place", status=0)
    errors = json.loads((jaxrepro.folder / "errors.json").read_text()) + STRANGERS
    stored = [scene.message for _, scene in stored_failures(CORPUS.values())]
    texts = [*errors, *dict.fromkeys(stored)]
    with offline_page() as page:
        visit(page, site)
        assert len(errors) > 100 and not any(each["isFound"] for each in search(page, errors))
        known, held = page.evaluate(
            """async (texts) => {
              const { messages } = await loadSearchIndex();
              const places = (text) => messages.heldBy(text).map((m) => messages.all.indexOf(m));
              return [messages.all.map(({ text }) => text), texts.map(places)];
            }""",
            texts,
        )
    known = list(map(KnownMessage.of, known))
    assert any(held)
    assert held == [[place for place, each in enumerate(known) if each.is_in(t)] for t in texts]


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


@WIDTHS
def test_the_report_on_a_release_names_each_cause_and_the_libraries_that_fit(site, width):
    with offline_page(width) as page:
        visit(page, f"{site}#/release/0.12.2")
        of_jax = page.locator("[data-fault=jax]").filter(has_text="no longer requires scipy")
        expect(of_jax).to_contain_text("jax/experimental/sparse")
        expect(of_jax).to_contain_text("jaxrepro triage --library numpyro")
        expect(page.locator("[data-fault=package]")).to_contain_text("mujoco")
        assert fits_its_width(page)
        visit(page, f"{site}#/upgrade?from=0.9.2&to=0.10.0")
        expect(page.locator("#fits [data-library=numpyro]")).to_contain_text("0.21.0")
