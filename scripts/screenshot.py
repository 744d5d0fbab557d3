"""Redraw docs/matrix.png from the committed results: python -m scripts.screenshot [FOLDER]

A folder also gets a picture of each kind of view, at a desktop's width and a phone's.
"""

import sys
from pathlib import Path

from scripts.bench.common import ROOT
from scripts.bench.page import VIEWS, offline_page, site


def _take(address: str, pictures: dict[str, Path], width: int, *, whole: bool) -> None:
    with offline_page(width) as page:
        for view, path in pictures.items():
            page.goto("about:blank")
            page.goto(f"{address}#/{view}")
            page.locator("h1").wait_for()
            clip = {"x": 0, "y": 0, "width": width, "height": 2400}
            page.screenshot(path=path, full_page=whole, clip=clip if whole else None)


def main(folders: list[str]) -> None:
    with site() as address:
        _take(address, {"bugs?outcome=any+failure": ROOT / "docs/matrix.png"}, 1440, whole=False)
        for folder in folders:
            for width in (1280, 390):
                pictures = {
                    view: Path(folder, f"{name}-{width}.png") for name, view in VIEWS.items()
                }
                _take(address, pictures, width, whole=True)


if __name__ == "__main__":
    main(sys.argv[1:])
