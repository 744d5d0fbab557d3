"""The manual's links lead somewhere, and the README leads to every page."""

import re
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links_in(page):
    inline = (each for token in tokens_of(page) for each in token.children or ())
    addresses = (each.attrs.get("href") or each.attrs.get("src") for each in inline)
    parts = (urlsplit(address) for address in addresses if address)
    return [
        ((page.parent / each.path).resolve() if each.path else page, each.fragment)
        for each in parts
        if not each.scheme
    ]


def anchors_in(page):
    tokens = tokens_of(page)
    headings = (tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = [
        (path.name, anchor)
        for path, anchor in links_in(page)
        if not path.exists() or (anchor and anchor not in anchors_in(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {path for path, _ in links_in(ROOT / "README.md")} == {ROOT / "README.md"}
