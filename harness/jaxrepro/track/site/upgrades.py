"""`jaxrepro compare` for every pair of releases, as tables that the page looks up."""

from collections.abc import Hashable, Sequence
from itertools import combinations, permutations
from typing import Any

from jaxrepro.run.record import NO_JAX
from jaxrepro.track.history.compare import bug_changes, differences, stated_text
from jaxrepro.track.history.costs import measured_cost
from jaxrepro.track.history.estimates import Estimates
from jaxrepro.track.history.matrix import Cell, Row
from jaxrepro.track.history.series import Series
from jaxrepro.track.metric_words import metric_words
from jaxrepro.track.site.subjects import Numbered


def _timing_moves(
    rows: Sequence[Estimates], versions: Sequence[str], number: Numbered[Series]
) -> dict[str, list[list[int]]]:
    """For each pair of releases that was timed, list the confirmed changes and the others."""
    timed = [e for e in rows if any(run.alone for c in e.row.cells.values() for run in c.runs)]
    return {
        " ".join(pair): [list(map(number, some)) for some in differences(series, *pair)]
        for pair in combinations(versions, 2)
        if (series := [each for row in timed for each in row.between(*pair)])
    }


def _all_that_counts(row: Row, release: str) -> Hashable:
    """Releases for which this is equal compare alike with any other."""
    runs = row.cells.get(release, Cell()).runs
    return (
        tuple((run.machine, run.outcome, run.kind, run.excuse) for run in runs),
        any(known.flaky for known in row.config.expectations(release)),
        stated_text(row, release),
        measured.text + str(measured.shows) if (measured := measured_cost(row, release)) else "",
    )


def _bug_table(row: Row, versions: Sequence[str], machine: str, text: Numbered[str]) -> list[Any]:
    """Give each release's group, and what changes from one group to another."""
    group_of = Numbered[Hashable]()
    groups = [group_of(_all_that_counts(row, version)) for version in versions]
    members = dict(zip(groups, versions, strict=True))
    changes = {}
    for (one, old), (other, new) in permutations(members.items(), 2):
        every = bug_changes(row, old, new, machine)
        found = [
            list(map(text, (c.change, c.before, c.after))) for c in every if c.change != "stays"
        ]
        if found:
            changes[f"{one} {other}"] = found
    return [groups, changes]


def upgrade_tables(
    rows: Sequence[Estimates], versions: Sequence[str], machine: str
) -> dict[str, Any]:
    """Build the tables of the upgrade view. A row goes by its place in `rows`."""
    text, series = Numbered[str](), Numbered[Series]()
    places = {id(each.row): place for place, each in enumerate(rows)}
    with_jax = [each for each in rows if NO_JAX not in each.row.cells]
    tables = {places[id(e.row)]: _bug_table(e.row, versions, machine, text) for e in with_jax}
    return {
        "bugs": {place: table for place, table in tables.items() if table[1]},
        "moves": _timing_moves(with_jax, versions, series),
        "texts": text.values,
        "series": [
            {
                "row": places[id(each.row)],
                "metric": each.metric,
                "label": metric_words(each.row, each.metric),
                "medians": each.medians,
            }
            for each in series.values
        ],
    }
