"""What every view needs: the releases, the subjects, and the marks of their rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxrepro.history.matrix import Matrix, Row
from jaxrepro.releases.table import ReleaseTable
from jaxrepro.reports.catalogue import WHOSE_FAULT
from jaxrepro.reports.site import words
from jaxrepro.reports.site.cells import Mark, Regression, mark_of
from jaxrepro.reports.site.subjects import Numbered, Subject
from jaxrepro.runner.record import NO_JAX


def overview(
    matrix: Matrix,
    table: ReleaseTable,
    subjects: Sequence[Subject],
    versions: Sequence[str],
    regressions: Mapping[tuple[int, str], Regression],
) -> dict[str, Any]:
    mark_number = Numbered[Mark]()

    def of_row(row: Row, label: str) -> dict[str, Any]:
        has_no_jax = NO_JAX in row.cells or (row.target and not row.target.facts.uses_jax)
        releases = [NO_JAX] if has_no_jax else versions
        marks = (mark_of(row, each, regressions.get((id(row), each))) for each in releases)
        return {
            "label": label,
            "role": row.config.role,
            "about": row.config.about,
            "tags": row.config.tags,
            "group": row.benchmark_group,
            "noJax": bool(has_no_jax),
            "marks": list(map(mark_number, marks)),
        }

    described = [
        {
            "name": each.name,
            "kind": each.kind,
            "title": each.facts.title,
            "standing": each.facts.standing,
            "cause": each.facts.cause,
            "where": words.where_it_goes_wrong(each.facts),
            "badOn": [place for place, v in enumerate(versions) if each.facts.is_bad_on(v)],
            "workaround": next((c.about for c in each.facts.configs if c.role == "workaround"), ""),
            "rows": list(map(of_row, each.rows, each.labels)),
        }
        for each in subjects
    ]
    return {
        "versions": versions,
        "dates": {release.version: release.uploaded[:10] for release in table.releases},
        "newest": table.releases[-1].version,
        "machines": matrix.machines,
        "runs": sum(len(cell.runs) for row in matrix.rows for cell in row.cells.values()),
        "outdated": matrix.outdated,
        "standings": words.STANDINGS,
        "causes": WHOSE_FAULT,
        "subjects": described,
        "marks": [mark._asdict() for mark in mark_number.values],
    }
