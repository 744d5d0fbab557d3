"""Write the site: index.html with the first view's data, and in rows/ what other views load."""

import json
from collections.abc import Iterator
from pathlib import Path

from jaxrepro.errors import UsageError, from_os_error
from jaxrepro.history.matrix import Matrix
from jaxrepro.machine import this_machine
from jaxrepro.paths import write_atomically
from jaxrepro.releases.table import ReleaseTable
from jaxrepro.reports.site.clues import clues_to
from jaxrepro.reports.site.details import details_of, failures_of
from jaxrepro.reports.site.overview import overview
from jaxrepro.reports.site.subjects import subjects_of, versions_of
from jaxrepro.reports.site.upgrades import regressions, timing_moves, upgrade_tables

_PAGE = Path(__file__).with_name("page")
_MARK = '<meta name="generator" content="jaxrepro">'
# A page that is opened from a file can load no modules, so these are joined, in this order.
_SCRIPTS = (
    *("dom", "data", "address", "marks", "grid", "plot", "search"),
    *("bugs_view", "upgrade_view", "timings_view", "subject_view", "main"),
)


def _as_script(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def _parts(matrix: Matrix, table: ReleaseTable, graphs: list[str]) -> Iterator[tuple[str, object]]:
    subjects, versions = subjects_of(matrix), versions_of(matrix, table)
    rows, machine = [row for each in subjects for row in each.rows], this_machine()["id"]
    clues, plots = [], {}
    for number, subject in enumerate(subjects):
        failures = failures_of(subject, versions)
        clues.append(clues_to(subject, failures))
        yield str(number), (details := details_of(subject, versions, failures, graphs))
        if subject.kind == "timing":
            plots[number] = [
                {key: row[key] for key in ("plots", "graphs")} for row in details["rows"]
            ]
    yield "clues", clues
    yield "plots", plots
    moves = timing_moves(rows, versions, machine)
    yield "upgrades", upgrade_tables(rows, versions, machine, moves)
    yield (
        "overview",
        overview(matrix, table, subjects, versions, regressions(moves)) | {"asv": bool(graphs)},
    )


def _page(data: object) -> str:
    return (
        _asset("index.html")
        .replace("/*STYLE*/", _asset("style.css"))
        .replace("/*SCRIPT*/", "\n".join(_asset(f"{name}.js") for name in _SCRIPTS))
        .replace("/*DATA*/", _as_script(data))  # last: the data may hold those words
    )


def write_site(matrix: Matrix, table: ReleaseTable, out: Path) -> Path:
    index = out / "index.html"
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is not a folder.", "Name a folder with --out.")
    if index.is_file() and _MARK not in index.read_text(errors="replace"):
        raise UsageError(f"{index} is not a page of jaxrepro's.", "Name another folder with --out.")
    asv_index = out / "asv/index.json"
    graphs = list(json.loads(asv_index.read_text())["benchmarks"]) if asv_index.exists() else []
    try:
        (out / "rows").mkdir(parents=True, exist_ok=True)
        for stale in (out / "rows").glob("jaxrepro-*.js"):
            stale.unlink()
        for name, data in _parts(matrix, table, graphs):
            if name == "overview":
                write_atomically(index, _page(data))
            else:  # as a script, since a page that is opened from a file may not fetch
                (out / f"rows/jaxrepro-{name}.js").write_text(
                    f'loaded("{name}",{_as_script(data)});\n'
                )
    except OSError as error:
        raise from_os_error(error, f"write the site to {out}") from error
    return index
