"""Make asv's published site read well with releases for commits, and bugs among its numbers."""

import json
import math
import re
from pathlib import Path
from typing import Any

from asv.step_detect import detect_regressions, detect_steps, solve_potts

from jaxrepro.asv_plugin.series import SHARES, all_series
from jaxrepro.bisect.blame import JAX_COMPARE
from jaxrepro.history.compare import LEAST_RATIO

COST_OF_A_STEP = 1.3  # in log ratios: 1.3x must last for five releases, and 4x for one
_ROTATED_LABELS = """
<style>
#main-graph > div[style*="font-size:smaller"] {
  writing-mode: vertical-rl; transform: translate(-70%, -55%); background: none !important;
}
</style>
"""
# `asv preview` serves this folder alone, and then there is no matrix to go to.
_LINK_TO_THE_MATRIX = """
<li id="to-matrix"><a href="../index.html">Bugs by release</a></li>
<script>
if (!/\\/asv\\//.test(location.pathname)) document.getElementById("to-matrix").remove()
else document.querySelector("#to-matrix a").addEventListener("click", (event) => {
  const graph = location.hash.slice(1).split("?")[0];
  event.target.href = "../index.html" + (graph.includes(".track_") ? "#/graph/" + graph : "");
})
</script>
"""
_WHAT_IS_LISTED = f"""
<p id="what-is-listed" style="margin: 1em">This lists what is worse in the newest release than it
once was, by {LEAST_RATIO}x or more. A reproducer's times and memory are rough, so they are left
out, except for a fault that it states. What came and went shows in the graphs.</p>
"""
_RANGE_LINK = (
    r"\$\.asv\.main_json\.show_commit_url \+ '\.\./compare/'\s+\+ (\w+) \+ '\.\.\.' \+ ",
    rf"'{JAX_COMPARE}/jax-v' + \1 + '...jax-v' + ",
)
# For each published file, patterns and what replaces them.
_EDITS = {
    "index.html": [
        ("</head>", rf"{_ROTATED_LABELS}\g<0>"),
        ('<li id="nav-li-graphdisplay">', rf"{_LINK_TO_THE_MATRIX}\g<0>"),
        ('<div id="regressions-body">', rf"{_WHAT_IS_LISTED}\g<0>"),
    ],
    "regressions.js": [
        _RANGE_LINK,
        (r"factor\.toFixed\(2\) \+ 'x'", r"isFinite(factor) ? \g<0> : 'new'"),
        (r"parseFloat\(\w\.replace\(/x/, ''\)\)", r"(\g<0> || Number.MAX_VALUE)"),
    ],
    "summarylist.js": [
        _RANGE_LINK,
        (
            r"if \(change > 5\)",
            r"if (row.prev_value == 0) change = 100 * Math.sign(row.last_value);\n"
            r"if (/\\.track_passed$/.test(row.name)) change = -change;\n\g<0>",
        ),
    ],
    "regressions.xml": [
        (r"(?<=\d)_+(?![A-Za-z\d])", ""),  # the padding of ids
        (r'https://[^"&]*jax-v\.\./compare/([\d.]*\d)\.\.\.', rf"{JAX_COMPARE}/jax-v\1...jax-v"),
    ],
}


def choose_regressions(conf: Any) -> None:
    """Of a reproducer's measurements, only one that it states a fault in can be a regression."""
    for name, series in all_series().items():
        stated = [cost.ratio for cost in series.row.config.costs if cost.metric == series.metric]
        if stated:
            conf.regressions_thresholds[f"{re.escape(name)}($|@)"] = min(stated) ** 0.5 - 1
        elif series.what == "passed" or not (series.what in SHARES or series.row.is_timing):
            conf.regressions_first_commits[f"{re.escape(name)}($|@)"] = None


def steps_by_ratio(values: list[float | None], weights: Any = None) -> Any:
    """asv's own search can take a 30x step for noise that drifts. This one works on a log scale."""
    known = {index: value for index, value in enumerate(values) if value is not None}
    if not known or not all(value > 0 for value in known.values()):
        return detect_steps(values, weights)
    places, logs = list(known), list(map(math.log, known.values()))
    ends, levels, errors = solve_potts(logs, [1.0] * len(logs), COST_OF_A_STEP)
    steps = []
    for start, end, level, error in zip(
        [0, *ends], ends, map(math.exp, levels), errors, strict=False
    ):
        least, spread = math.exp(min(logs[start:end])), level * error / (end - start)
        steps.append((places[start], places[end - 1] + 1, level, least, spread))
    return steps


def large_regressions(steps: Any, threshold: float) -> tuple[Any, Any, Any]:
    """asv also lists a small step, if that helps to add up to a large change."""
    latest, best, jumps = detect_regressions(steps, threshold)
    least = max(LEAST_RATIO, 1 + threshold)
    large = [jump for jump in jumps or () if jump[3] >= least * jump[2]]
    return (latest, best, large) if large else (None, None, None)


def make_readable(site: Path) -> None:
    index = site / "index.json"
    data = json.loads(index.read_text())
    data["revision_to_hash"] = {r: c.rstrip("_") for r, c in data["revision_to_hash"].items()}
    data["hash_length"] = max(map(len, data["revision_to_hash"].values()), default=8)
    index.write_text(json.dumps(data))
    for name, edits in _EDITS.items():
        text = (site / name).read_text(encoding="utf-8")
        for pattern, replacement in edits:
            text = re.sub(pattern, replacement, text)
        (site / name).write_text(text, encoding="utf-8")
