"""Headless Chromium that fails a test on any script error or request to another host."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)  # the other tests can keep both cores busy


@contextlib.contextmanager
def offline_page(width=1400):
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        assert not os.environ.get("CI"), ".ci/run should have installed Chromium"
        pytest.skip("no Chromium on PATH")
    problems = []

    def refuse(route):
        problems.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": width, "height": 900})
        page.route(lambda url: not url.startswith(("file:", "data:", "http://127.0.0.1:")), refuse)
        page.on("pageerror", lambda error: problems.append(str(error)))
        yield page
        browser.close()
    assert not problems, problems
