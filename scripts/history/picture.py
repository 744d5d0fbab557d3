"""The workloads' history as one picture: a panel for each phase, and a cell for each release."""

import math
from collections.abc import Iterator, Sequence

from jaxrepro.search.stats.ratios import Spread
from jaxrepro.track.history.fitted import fitted_series
from jaxrepro.track.history.matrix import Row
from scripts.history.sweep import REFERENCE

PANELS = {
    "run_s": "Running",
    "compile_s": "Compiling",
    "trace_s": "Tracing",
    "peak_mb": "Peak memory",
}
# Each colour is for ratios up to its number. Blue and red also differ for the colour-blind.
BANDS = {
    1 / 4: "#2166ac",
    1 / 2: "#4393c3",
    1 / 1.3: "#a6cee3",
    1.3: "#e9e9e9",
    2: "#f9bfa3",
    4: "#e0714f",
    math.inf: "#a50f26",
}
LEGEND = (
    "over 4x less",
    "2x less",
    "1.3x less",
    "no sure change",
    "1.3x more",
    "2x more",
    "over 4x more",
)
CELL_WIDTH, CELL_HEIGHT, NAMES_WIDTH, GAP, TITLE_HEIGHT, AXIS_HEIGHT = 8, 13, 120, 16, 22, 20


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{attributes}>{text}</text>'


def _confirmed_ratios(row: Row, metric: str) -> Iterator[tuple[str, float]]:
    """Give each release's ratio to the reference, or 1 where no difference is confirmed."""
    for series in (each for each in fitted_series(row) if each.metric == metric):
        for release in series.samples:
            ends = REFERENCE, release
            is_sure = series.differs(*ends) and series.confirms(*ends, Spread())
            yield release, series.ratio(*ends).value if is_sure else 1


def _panel(rows: Sequence[Row], releases: Sequence[str], metric: str) -> Iterator[str]:
    yield _text(0, -6, PANELS[metric], ' font-weight="bold" font-size="13"')
    cells: dict[str, list[str]] = {colour: [] for colour in BANDS.values()}
    for line, row in enumerate(rows):
        for release, ratio in _confirmed_ratios(row, metric):
            colour = next(colour for limit, colour in BANDS.items() if ratio <= limit)
            corner = f"M{releases.index(release) * CELL_WIDTH} {line * CELL_HEIGHT}"
            cells[colour].append(f"{corner}h{CELL_WIDTH}v{CELL_HEIGHT - 1}h-{CELL_WIDTH}z")
    for colour, outlines in cells.items():
        yield f'<path fill="{colour}" d="{"".join(outlines)}"/>'
    bottom = len(rows) * CELL_HEIGHT
    for index in range(0, len(releases) - 2, 7):
        x = index * CELL_WIDTH
        yield f'<path stroke="#555" d="M{x + CELL_WIDTH // 2} {bottom}v3"/>'
        yield _text(x, bottom + 13, releases[index])


def picture(rows: Sequence[Row], releases: Sequence[str]) -> str:
    panel_width = len(releases) * CELL_WIDTH + GAP
    panel_height = TITLE_HEIGHT + len(rows) * CELL_HEIGHT + AXIS_HEIGHT
    width, height = NAMES_WIDTH + 2 * panel_width, 2 * panel_height + 28
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="10">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for number, metric in enumerate(PANELS):
        down, across = divmod(number, 2)
        x, y = NAMES_WIDTH + across * panel_width, TITLE_HEIGHT + down * panel_height
        parts += [f'<g transform="translate({x} {y})">', *_panel(rows, releases, metric)]
        for line, row in enumerate(() if across else rows):
            parts.append(_text(-5, line * CELL_HEIGHT + 10, row.repro, ' text-anchor="end"'))
        parts.append("</g>")
    parts.append(
        _text(NAMES_WIDTH - 5, height - 9, f"Against jax {REFERENCE}:", ' text-anchor="end"')
    )
    for number, (colour, words) in enumerate(
        [*zip(BANDS.values(), LEGEND, strict=True), ("white", "no timing")]
    ):
        x = NAMES_WIDTH + number * 96
        parts.append(f'<path fill="{colour}" stroke="#999" d="M{x} {height - 19}h14v12h-14z"/>')
        parts.append(_text(x + 18, height - 9, words))
    return "\n".join([*parts, "</svg>", ""])
