from playwright.sync_api import expect

from browser import offline_page
from conftest import HERE, ROOT

ROW = 'tr[data-row="callback_reenters_jax default"]'
WINDOW = ["0.4.33", "0.4.34", "0.4.35", "0.4.36", "0.4.37", "0.4.38", "0.5.0"]


def test_the_matrix_its_filters_and_its_panels(jaxrepro):
    jaxrepro("report", "--results", ROOT / "results", status=0)
    with offline_page() as page:
        page.goto((jaxrepro.folder / "site/index.html").as_uri())
        hangs = page.locator(f"{ROW} .hang")
        assert [cell.get_attribute("data-jax") for cell in hangs.all()] == WINDOW
        assert set(hangs.all_inner_texts()) == {"H"}
        assert page.locator("#matrix .skip").first.inner_text().strip()
        assert not page.locator("#matrix .none").first.inner_text().strip()

        hangs.first.click()
        expect(page.locator("#panel")).to_contain_text("if step == last:")
        page.reload()  # the address holds the open cell
        page.get_by_text("About this reproducer").click()
        for text in (
            "issues/25861",
            "Standing: reproduced",
            "np.asarray",
            "jaxrepro run callback_re",
        ):
            expect(page.locator("#panel")).to_contain_text(text)
        assert page.locator("#panel svg circle").count() > 40
        page.keyboard.press("Escape")

        def rows():
            return {row.get_attribute("data-row") for row in page.locator("tr[data-row]").all()}

        page.fill("[name=text]", "25861")
        assert len(rows()) == 4
        page.select_option("[name=outcome]", "hang")
        assert rows() == {"callback_reenters_jax default"}
        page.select_option("[name=from]", "0.5.1")
        assert rows() == set()
        page.get_by_text("Clear").click()
        page.select_option("[name=tag]", "callback")
        assert "callback_reenters_jax block" in rows()
        assert "pmap_chunks default" not in rows()

        page.get_by_text("Clear").click()
        slow = page.locator('tr[data-row="while_copies_its_carry default"] .slowdown')
        assert [cell.get_attribute("data-jax") for cell in slow.all()] == ["0.7.1"]
        page.get_by_text("Show only these").click()
        assert {"fork_after_init default", "numpy_argument_copied default"} <= rows()
        assert "pad_corners default" not in rows()


def test_html_in_names_and_output_stays_text(jaxrepro):
    markup = "</script><img src=x onerror=alert(1)>/*DATA*/"
    name = jaxrepro.script(f"print({markup!r}); raise ValueError({markup!r})", "<img src=x>.py")
    jaxrepro("run", name, *HERE, "--", markup, status=1)
    jaxrepro("report", status=0)
    with offline_page() as page:
        page.goto((jaxrepro.folder / "site/index.html").as_uri())
        expect(page.locator("#matrix")).to_contain_text(name)
        page.locator("#matrix .error").click()
        expect(page.locator("#panel")).to_contain_text(f"ValueError: {markup}")
        assert page.locator("img").count() == 0


def test_somebody_elses_page_is_not_overwritten(jaxrepro):
    jaxrepro.script("mine", "site/index.html")
    jaxrepro("report", status=2)
    assert (jaxrepro.folder / "site/index.html").read_text() == "mine"
