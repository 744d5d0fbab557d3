"""Write the site: index.html with the first view's data, and in rows/ what other views load."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxrepro.diagnose.known_bugs.messages import INCIDENTAL, WORD
from jaxrepro.envs.libraries.fits import load_fits
from jaxrepro.envs.releases.table import ReleaseTable
from jaxrepro.system.errors import UsageError, from_os_error
from jaxrepro.system.machine import this_machine
from jaxrepro.system.paths import write_atomically
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Matrix
from jaxrepro.track.release_day.report import Report
from jaxrepro.track.site.clues import clues_to
from jaxrepro.track.site.details import details_of, failures_of
from jaxrepro.track.site.overview import overview
from jaxrepro.track.site.release_days import fitting_versions, release_days
from jaxrepro.track.site.subjects import subjects_of, versions_of
from jaxrepro.track.site.upgrades import upgrade_tables

_PAGE = Path(__file__).with_name("page")
_MARK = '<meta name="generator" content="jaxrepro">'
# A page that is opened from a file can load no modules, so these are joined, in this order.
_SCRIPTS = (
    *("dom", "data", "address", "marks", "grid", "plot", "values", "messages", "search"),
    *("bugs_view", "upgrade_view", "release_view", "timings_view", "subject_view", "main"),
)


def _as_script(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def _parts(
    matrix: Matrix, table: ReleaseTable, graphs: list[str], reports: Iterable[Report]
) -> Iterator[tuple[str, object]]:
    subjects, versions = subjects_of(matrix), versions_of(matrix, table)
    machine = this_machine()["id"]
    estimates = {id(row): Estimates(row, machine) for each in subjects for row in each.rows}
    clues, plots = [], {}
    for number, subject in enumerate(subjects):
        failures = failures_of(subject, versions)
        clues.append(clues_to(subject, failures))
        yield str(number), (details := details_of(subject, versions, failures, graphs, estimates))
        if subject.kind == "timing":
            plots[number] = [{k: row[k] for k in ("plots", "gaps")} for row in details["rows"]]
    yield "clues", {"subjects": clues, "incidental": INCIDENTAL, "word": WORD}
    yield "plots", plots
    yield "releases", release_days(reports)
    yield "fits", fitting_versions(load_fits())
    yield "upgrades", upgrade_tables(list(estimates.values()), versions, machine)
    yield "overview", overview(matrix, table, subjects, versions, estimates) | {"asv": bool(graphs)}


def _page(data: object) -> str:
    return (
        _asset("index.html")
        .replace("/*STYLE*/", _asset("style.css"))
        .replace("/*SCRIPT*/", "\n".join(_asset(f"{name}.js") for name in _SCRIPTS))
        .replace("/*DATA*/", _as_script(data))  # last: the data may hold those words
    )


def write_site(
    matrix: Matrix, table: ReleaseTable, out: Path, reports: Iterable[Report] = ()
) -> Path:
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
        for name, data in _parts(matrix, table, graphs, reports):
            if name == "overview":
                write_atomically(index, _page(data))
            else:  # as a script, since a page that is opened from a file may not fetch
                (out / f"rows/jaxrepro-{name}.js").write_text(
                    f'loaded("{name}",{_as_script(data)});\n'
                )
    except OSError as error:
        raise from_os_error(error, f"write the site to {out}") from error
    return index
