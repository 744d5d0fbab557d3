"""Make asv's published site read well with releases for commits, and bugs among its numbers."""

import json
import re
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from jaxrepro.diagnose.locate.blame import JAX_COMPARE
from jaxrepro.track.asv_plugin.estimate import HISTORY
from jaxrepro.track.asv_plugin.series import SHARES, all_tracked
from jaxrepro.track.history.series import LEAST_RATIO
from jaxrepro.track.metric_words import WORKLOAD_METRICS

_STYLE = Path(__file__).with_name("readable.css")
_HEAD = """
<meta name="viewport" content="width=device-width, initial-scale=1">
<link href="readable.css" rel="stylesheet">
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
<p class="about">This lists the confirmed steps of {LEAST_RATIO}x or more that still stand, and the
bugs that a release brought and that are still there. What came and went shows in the graphs.</p>
"""
_WHAT_IS_SHOWN = """
<p class="about">The timings come first: small models of real programs, on a CPU, from the oldest
jax release to the newest. Lower is better. Stress tests and the known bugs follow.</p>
"""
_RANGE_LINK = (
    r"\$\.asv\.main_json\.show_commit_url \+ '\.\./compare/'\s+\+ (\w+) \+ '\.\.\.' \+ ",
    rf"'{JAX_COMPARE}/jax-v' + \1 + '...jax-v' + ",
)
_NAME = "$.asv.main_json.benchmarks[{}].pretty_name"
# For each published file, patterns and what replaces them. Each must be found.
_EDITS = {
    "index.html": [
        ("</head>", rf"{_HEAD}\g<0>"),
        ('<li id="nav-li-graphdisplay">', rf"{_LINK_TO_THE_MATRIX}\g<0>"),
        ('<div id="regressions-body">', rf"{_WHAT_IS_LISTED}\g<0>"),
        ('<div id="summarygrid-display".*', rf"\g<0>{_WHAT_IS_SHOWN}"),
        (r"\bcommit(?=s?\s)", "release"),
    ],
    "asv.js": [
        (  # such as a benchmark that has no value
            r"else \{(?=\s+/\* Display benchmark page)",
            r"else if (!main_json.benchmarks[info.location[0]]) { show_page('', {}); } \g<0>",
        ),
    ],
    "summarygrid.js": [
        (r"bm_name\.slice\(0, i\)", r"bm.subject || \g<0>"),
        (r"\$\('<h1>' \+ group \+ '</h1>'\)", "$('<h1/>').text(group)"),
        (r"bm\.pretty_name", r"bm.quantity || \g<0>"),
    ],
    "graphdisplay.js": [
        (r"(?<=\.text\()bm_name", f"{_NAME.format('bm_name')} || bm_name"),
        (r"bm\.pretty_name", r"bm.quantity || \g<0>"),
        (r"'commits';", "'releases';"),
        (r"'commit date'", "'release date'"),
        (r"\[a-z0-9\]", "[a-z0-9.]"),
        # Else the tooltip keeps its first text, and its anchor takes the pointer from the graph.
        (
            r"function showTooltip\(x, y, contents\) \{",
            r'\g<0> tooltip.tooltip("destroy").css("pointer-events", "none");',
        ),
        # A resize, or data that come late, would draw a graph that the reader has left.
        (
            r"function update_graphs\(\) \{",
            r"\g<0> if (!$('#main-graph').is(':visible')) return;",
        ),
        # Label as many releases as there is room for, from the newest.
        (
            r"(var xmax = .*\s+)\$\.each\(\$\.asv\.main_json\.tags, function\(tag, revision\) \{",
            r"\1var taken = Infinity;\n"
            r"Object.entries($.asv.main_json.tags).reverse().forEach(function([tag, revision]) {",
        ),
        (
            r"var p = plot\.pointOffset\(\{x: x, y: 0\}\);",
            r"\g<0> if (Math.abs(taken - p.left) < 13) return; taken = p.left;",
        ),
    ],
    "regressions.js": [
        _RANGE_LINK,
        (r"factor\.toFixed\(2\) \+ 'x'", r"isFinite(factor) ? \g<0> : 'new'"),
        (r"parseFloat\(\w\.replace\(/x/, ''\)\)", r"(\g<0> || Number.MAX_VALUE)"),
        (r"(?<=\.text\()benchmark_name", r"benchmark.quantity ? benchmark.pretty_name : \g<0>"),
        (r"(?<=>)Commit(?=s?<)", "Release"),
        (r"(?<=>)Best after", "After"),
        (r"format_date_yyyymmdd_hhmm", "format_date_yyyymmdd"),
    ],
    "summarylist.js": [
        _RANGE_LINK,
        (
            r"if \(change > 5\)",
            r"if (row.prev_value == 0) change = 100 * Math.sign(row.last_value);\n"
            r"if (/\\.track_passed$/.test(row.name)) change = -change;\n\g<0>",
        ),
        (r'"string">Benchmark', '"float">Benchmark'),
        (
            r"var name_td = \$\('<td/>'\)",
            r"\g<0>.attr('data-sort-value', index.benchmarks[row.name].place)",
        ),
    ],
}
_FEED_EDITS = [
    (r"(?<=\d)_+(?![A-Za-z\d])", ""),  # the padding of ids
    (r'https://[^"&]*jax-v\.\./compare/([\d.]*\d)\.\.\.', rf"{JAX_COMPARE}/jax-v\1...jax-v"),
    (r"in commits? ", "in jax "),
]


def _order(name: str) -> tuple[Any, ...]:
    """Put the workloads' timings first, then the stress tests', and then the rest."""
    if (tracked := all_tracked().get(name)) is None:
        return 2, name
    row, metrics = tracked.row, [*WORKLOAD_METRICS, tracked.metric]
    if row.is_timing and tracked.what not in SHARES:
        return not row.is_workload, tracked.subject, metrics.index(tracked.metric), name
    return 3 + row.is_timing, tracked.subject, tracked.what not in SHARES, name


def _readable_index(data: dict[str, Any], drawn: set[str]) -> dict[str, Any]:
    """Order the benchmarks that have a graph, give them their words, and open on the history."""
    benchmarks = {}
    for place, name in enumerate(sorted(drawn & data["benchmarks"].keys(), key=_order)):
        benchmarks[name] = data["benchmarks"][name] | {"place": place}
        if tracked := all_tracked().get(name):
            is_apart = tracked.row.is_timing and tracked.what in SHARES
            subject = f"{tracked.subject}: does it run?" if is_apart else tracked.subject
            benchmarks[name] |= {"subject": subject, "quantity": tracked.quantity}
    first: dict[str, str] = next(
        (p for p in data["graph_param_list"] if p["machine"] == HISTORY), {}
    )
    params = {
        k: sorted(v, key=lambda each: each != first.get(k)) for k, v in data["params"].items()
    }
    hashes = {revision: commit.rstrip("_") for revision, commit in data["revision_to_hash"].items()}
    return data | {
        "benchmarks": benchmarks,
        "params": params,
        "revision_to_hash": hashes,
        "hash_length": max(map(len, hashes.values()), default=8),
        "tags": dict(sorted(data["tags"].items(), key=lambda item: item[1])),
    }


def _readable_feed(text: str) -> str:
    def in_words(title: re.Match[str]) -> str:
        tracked = all_tracked().get(title[2])
        return title[1] + escape(f"{tracked.subject}: {tracked.quantity}") if tracked else title[0]

    for pattern, replacement in _FEED_EDITS:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"(<title[^<]* )(\S+)(?=</title>)", in_words, text)


def make_readable(site: Path) -> None:
    summaries = site.glob("graphs/summary/*.json")
    drawn = {path.stem for path in summaries if _has_a_value(json.loads(path.read_text()))}
    index, feed = site / "index.json", site / "regressions.xml"
    index.write_text(json.dumps(_readable_index(json.loads(index.read_text()), drawn)))
    feed.write_text(_readable_feed(feed.read_text(encoding="utf-8")), encoding="utf-8")
    (site / _STYLE.name).write_bytes(_STYLE.read_bytes())
    for name, edits in _EDITS.items():
        text = (site / name).read_text(encoding="utf-8")
        for pattern, replacement in edits:
            text, count = re.subn(pattern, replacement, text)
            assert count, f"asv's {name} has changed: {pattern}"
        (site / name).write_text(text, encoding="utf-8")


def _has_a_value(points: list[list[Any]]) -> bool:
    return any(value is not None for _, value in points)
