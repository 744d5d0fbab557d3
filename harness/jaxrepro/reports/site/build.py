"""Write the site: index.html with everything for the front, and a file of details for each row."""

import json
from pathlib import Path

from jaxrepro.errors import UsageError, from_os_error
from jaxrepro.history.matrix import Matrix
from jaxrepro.paths import write_atomically
from jaxrepro.releases.table import ReleaseTable
from jaxrepro.reports.site.data import front_page, row_details

_HERE = Path(__file__).parent
_MARK = '<meta name="generator" content="jaxrepro">'
_SCRIPTS = ("dom.js", "plot.js", "panel.js", "matrix.js")


def _as_script(data: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def write_site(matrix: Matrix, table: ReleaseTable, out: Path) -> Path:
    index = out / "index.html"
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is not a folder.", "Name a folder with --out.")
    if index.is_file() and _MARK not in index.read_text(errors="replace"):
        raise UsageError(f"{index} is not a page of jaxrepro's.", "Name another folder with --out.")
    asv_index = out / "asv/index.json"
    graphs = list(json.loads(asv_index.read_text())["benchmarks"]) if asv_index.exists() else []
    front = front_page(matrix, table) | {"asv": asv_index.exists()}
    page = (
        _asset("index.html")
        .replace("/*STYLE*/", _asset("style.css"))
        .replace("/*SCRIPT*/", "\n".join(map(_asset, _SCRIPTS)))
        .replace("/*DATA*/", _as_script(front))  # last: the data may hold those words
    )
    try:
        (out / "rows").mkdir(parents=True, exist_ok=True)
        for stale in (out / "rows").glob("jaxrepro-*.js"):
            stale.unlink()
        # Scripts, not JSON files: a page opened from disk may not fetch.
        for number, row in enumerate(matrix.rows):
            own = [g for g in graphs if g.startswith(f"{row.benchmark_group}.track_")]
            about = row_details(row) | {"graphs": [] if row.variant else own}
            details = f"rowLoaded({number},{_as_script(about)});\n"
            (out / "rows" / f"jaxrepro-{number}.js").write_text(details)
        write_atomically(index, page)
    except OSError as error:
        raise from_os_error(error, f"write the site to {out}") from error
    return index
