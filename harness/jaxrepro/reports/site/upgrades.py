"""`jaxrepro compare` for every pair of releases, as tables that the page looks up."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations, permutations
from typing import Any

from jaxrepro.history.compare import bug_changes, moved_between
from jaxrepro.history.costs import measured_cost
from jaxrepro.history.matrix import Cell, Row
from jaxrepro.history.series import Comparable, Series
from jaxrepro.reports.site.cells import Regression
from jaxrepro.reports.site.subjects import Numbered
from jaxrepro.runner.record import NO_JAX

FAR_WORSE = 2.0
Moves = dict[tuple[str, str], list[Series]]  # for an older and a newer release


def timing_moves(rows: Sequence[Row], versions: Sequence[str], machine: str) -> Moves:
    """Without the pairs in which nothing was timed."""
    timed = (r for r in rows if any(run.alone for cell in r.cells.values() for run in cell.runs))
    choices, moves = [Comparable(row, machine) for row in timed if NO_JAX not in row.cells], Moves()
    for pair in combinations(versions, 2):
        if series := [each for choice in choices for each in choice.between(*pair)]:
            moves[pair] = moved_between(series, *pair)
    return moves


def regressions(moves: Moves) -> dict[tuple[int, str], Regression]:
    """By a row's id and a release. The one best earlier release may be luck, so it is left out."""
    found = defaultdict[tuple[int, str, str], list[Regression]](list)
    for (old, new), moved in moves.items():
        for each in (s for s in moved if s.row.is_timing and s.metric.endswith(("_s", "_mb"))):
            if (ratio := each.medians[new] / each.medians[old]) >= FAR_WORSE:
                found[id(each.row), new, each.metric].append(Regression(each.metric, ratio, old))
    second_worst = [
        (key[:2], sorted(each, key=lambda one: one.ratio)[-2])
        for key, each in found.items()
        if each[1:]
    ]
    return dict(sorted(second_worst, key=lambda item: item[1].ratio))


def _all_that_counts(row: Row, release: str) -> Hashable:
    """Releases for which this is equal compare alike with any other."""
    runs = row.cells.get(release, Cell()).runs
    return (
        tuple((run.machine, run.outcome, run.kind, run.excuse) for run in runs),
        any(known.flaky for known in row.config.expectations(release)),
        measured.text + str(measured.shows) if (measured := measured_cost(row, release)) else "",
    )


def _bug_table(row: Row, versions: Sequence[str], machine: str, text: Numbered[str]) -> list[Any]:
    """Each release's group, and what changes from one group to another."""
    group_of = Numbered[Hashable]()
    groups = [group_of(_all_that_counts(row, version)) for version in versions]
    members = dict(zip(groups, versions, strict=True))
    changes = {}
    for (one, old), (other, new) in permutations(members.items(), 2):
        every = bug_changes(row, old, new, machine) or ()
        found = [
            list(map(text, (c.change, c.before, c.after))) for c in every if c.change != "stays"
        ]
        if found:
            changes[f"{one} {other}"] = found
    return [groups, changes]


def upgrade_tables(
    rows: Sequence[Row], versions: Sequence[str], machine: str, moves: Moves
) -> dict[str, Any]:
    """A row goes by its place in `rows`."""
    text, series = Numbered[str](), Numbered[Series]()
    places = {id(row): place for place, row in enumerate(rows)}
    tables = {
        place: _bug_table(row, versions, machine, text)
        for place, row in enumerate(rows)
        if NO_JAX not in row.cells
    }
    return {
        "bugs": {place: table for place, table in tables.items() if table[1]},
        "moves": {" ".join(pair): list(map(series, moved)) for pair, moved in moves.items()},
        "texts": text.values,
        "series": [
            {"row": places[id(each.row)], "metric": each.metric, "medians": each.medians}
            for each in series.values
        ],
    }
