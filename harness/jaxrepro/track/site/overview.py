"""What every view needs: the releases, the subjects, and the marks of their rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxrepro.envs.releases.table import ReleaseTable
from jaxrepro.programs.catalogue import WHOSE_FAULT
from jaxrepro.run.record import NO_JAX
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Matrix, Row
from jaxrepro.track.metric_words import WORKLOAD_METRICS
from jaxrepro.track.site import words
from jaxrepro.track.site.cells import Mark, mark_of, regressions
from jaxrepro.track.site.subjects import Numbered, Subject


def _untested_words(subject: Subject, versions: Sequence[str]) -> str:
    untested = subject.untested(versions)
    if len(untested) in (0, len(versions)):  # with no stored run, its row says so
        return ""
    return f"It is untested on jax {words.releases_words(untested, versions)}."


def overview(
    matrix: Matrix,
    table: ReleaseTable,
    subjects: Sequence[Subject],
    versions: Sequence[str],
    estimates: Mapping[int, Estimates],
) -> dict[str, Any]:
    mark_number = Numbered[Mark]()

    def places(releases: Iterable[str]) -> list[int]:
        return list(map(versions.index, releases))

    def of_row(row: Row, label: str) -> dict[str, Any]:
        has_no_jax = NO_JAX in row.cells or (row.target and not row.target.facts.uses_jax)
        releases = [NO_JAX] if has_no_jax else versions
        worse = regressions(estimates[id(row)])
        marks = (mark_of(row, each, worse.get(each)) for each in releases)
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
            "untested": _untested_words(each, versions),
            "badOn": places(filter(each.facts.is_bad_on, versions)),
            "mayBeBadOn": places(v for v in versions if each.facts.is_untested_on(v, versions)),
            "workarounds": [
                {
                    "about": config.about,
                    "on": places(seen_on),
                    "where": words.releases_words(seen_on, versions) if seen_on else "",
                }
                for config, seen_on in each.workarounds(versions)
            ],
            "rows": list(map(of_row, each.rows, each.labels)),
        }
        for each in subjects
    ]
    return {
        "versions": versions,
        "dates": {release.version: release.uploaded[:10] for release in table.releases},
        "unavailable": table.unavailable,
        "newest": table.releases[-1].version,
        "machines": matrix.machines,
        "runs": sum(len(cell.runs) for row in matrix.rows for cell in row.cells.values()),
        "outdated": matrix.outdated,
        "standings": words.STANDINGS,
        "metrics": list(WORKLOAD_METRICS.values()),
        "causes": WHOSE_FAULT,
        "subjects": described,
        "marks": [mark._asdict() for mark in mark_number.values],
    }
