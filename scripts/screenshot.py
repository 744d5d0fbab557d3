"""Redraw docs/matrix.png from the committed results: python -m scripts.screenshot"""

import runpy

from scripts.bench.common import BIN, ROOT, scratch, timed


def main() -> None:
    offline_page = runpy.run_path(str(ROOT / "tests/browser.py"))["offline_page"]
    with scratch() as folder, offline_page() as page:
        timed(BIN / "jaxrepro", "report", "--results", ROOT / "results/history", "--out", folder)
        page.goto((folder / "index.html").as_uri() + "#outcome=any+failure")
        bottom = page.locator("#shown").bounding_box()["y"]
        page.screenshot(
            path=ROOT / "docs/matrix.png", clip={"x": 0, "y": 0, "width": 1400, "height": bottom}
        )


if __name__ == "__main__":
    main()
