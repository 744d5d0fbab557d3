"""Ratios between releases that were timed in one sitting. Unlike seconds, they outlast the day."""

import math
import statistics
from itertools import pairwise

from packaging.version import Version

from jaxrepro.endings import Outcome
from jaxrepro.history.matrix import Cell, Row
from jaxrepro.stats.ratios import Spread

REFERENCE = "0.8.2"  # every sitting of the committed history has this release in it
_DEVIATION_PER_MEDIAN = 1.4826  # of a normal distribution
LEAST_NEIGHBOURS = 8


def _by_sitting(row: Row, metric: str, release: str) -> dict[str, float]:
    runs = sorted(row.cells.get(release, Cell()).runs, key=lambda run: run.started)
    return {
        run.sitting: run.values[metric]
        for run in runs
        if run.sitting and run.outcome == Outcome.PASS and run.values.get(metric, 0) > 0
    }


def pairs_in_sittings(
    row: Row, metric: str, old: str, new: str, *, afresh: bool = False
) -> list[tuple[float, float]]:
    """The two values of each sitting that had both. `afresh` leaves out each release's first."""
    before, after = (_by_sitting(row, metric, release) for release in (old, new))
    first = [*before][:1] + [*after][:1] if afresh else []
    return [(before[each], after[each]) for each in before if each in after and each not in first]


def against_reference(row: Row, metric: str, *, first_only: bool = False) -> dict[str, float]:
    """Each release's ratio to the reference, in release order."""
    found = {}
    for release in sorted(row.cells, key=Version):
        if pairs := pairs_in_sittings(row, metric, REFERENCE, release)[: 1 if first_only else None]:
            found[release] = statistics.median(new / old for old, new in pairs)
    return found


def spread_between_neighbours(ratios: dict[str, float]) -> Spread:
    """Most releases change nothing, so the usual move from one to the next is the noise."""
    moves = [abs(math.log(new / old)) for old, new in pairwise(ratios.values())]
    if len(moves) < LEAST_NEIGHBOURS:
        return Spread()
    return Spread((_DEVIATION_PER_MEDIAN * statistics.median(moves)) ** 2 / 2, len(moves) // 3)
