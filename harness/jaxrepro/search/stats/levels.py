"""Estimate a level for each release from timings that were taken in groups.

The timings of one group share the machine's pace, which is unknown. So on a log scale a reading
is its release's level, plus its group's pace, plus noise. A robust fit first finds the readings
that were disturbed. Least squares then gives the levels, with little weight on those.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxrepro.search.stats.ratios import Ratio, Spread

LEAST_RELEASES = 9  # with fewer, the moves between neighbours do not show the noise
DISTURBED = 3  # standard deviations
# What a move between neighbours costs the robust fit, where a reading that is as far out costs 1.
# A spike makes two moves, so one reading is too little to believe it, and two are enough.
COST_OF_A_MOVE = 0.75
_ROUNDS, _LEAST_NOISE = 40, 1e-3
_DEVIATION_PER_MEDIAN = 1.4826  # of a normal distribution

Array = NDArray[np.floating[Any]]


class Reading(NamedTuple):
    group: str
    release: str
    value: float


@dataclass(frozen=True)
class Levels:
    releases: list[str]
    logs: dict[str, float]  # the releases' levels and the groups' paces
    covariance: Array  # of the levels
    spread: Spread  # of one reading
    trusted: list[Reading]
    disturbed: list[Reading]

    def ratio(self, old: str, new: str) -> Ratio:
        a, b, table = self.releases.index(old), self.releases.index(new), self.covariance
        error = math.sqrt(max(table[a, a] + table[b, b] - 2 * table[a, b], 0))
        return Ratio(self.logs[new] - self.logs[old], error, self.spread.degrees)

    def error(self, release: str) -> float:
        """Give the standard error of a level, against the mean of all the levels."""
        place, table = self.releases.index(release), self.covariance
        return math.sqrt(max(table[place, place] - 2 * table[place].mean() + table.mean(), 0))


def _largest_linked_set(readings: Sequence[Reading]) -> set[str]:
    """Find the releases that a chain of shared groups joins. Others cannot be compared to them."""
    linked: list[set[str]] = []
    for group in dict.fromkeys(each.group for each in readings):
        own = {each.release for each in readings if each.group == group}
        joined = own.union(*(other for other in linked if other & own))
        linked = [*(other for other in linked if not other & own), joined]
    return max(linked, key=len, default=set())


def _normal_matrix(design: Array, weights: Array) -> Array:
    return np.asarray(np.einsum("ri,rj->ij", design * weights[:, None], design))


def _solve(design: Array, logs: Array, weights: Array) -> Array:
    return np.asarray(np.linalg.solve(_normal_matrix(design, weights), (weights * logs) @ design))


def _robust_misfits(design: Array, logs: Array, releases: int, noise: float) -> Array:
    """Say how far each reading is from a fit that minimises absolute errors and moves.

    Counting the moves settles which of two readings is wrong, since most releases change nothing.
    """
    moves = np.diff(np.eye(releases, design.shape[1]), axis=0)
    rows, wanted = np.vstack([design, moves]), np.concatenate([logs, np.zeros(len(moves))])
    costs = np.where(np.arange(len(rows)) < len(logs), 1, COST_OF_A_MOVE)
    misfits = np.ones(len(rows))
    for _ in range(_ROUNDS):
        misfits = np.abs(wanted - rows @ _solve(rows, wanted, costs / np.maximum(misfits, noise)))
    return misfits[: len(logs)]


def fit_levels(readings: Sequence[Reading], order: Sequence[str]) -> Levels | None:
    """Fit the levels of the releases in `order`. None if too few of them can be compared."""
    linked = _largest_linked_set(readings)
    if len(releases := [name for name in order if name in linked]) < LEAST_RELEASES:
        return None
    readings, count = [each for each in readings if each.release in linked], len(releases)
    *groups, unit = dict.fromkeys(each.group for each in readings)  # one pace can be chosen
    names = [*releases, *groups]
    design = np.array([[name in each[:2] for name in names] for each in readings], float)
    logs = np.log([each.value for each in readings])
    # Most releases change nothing, so the usual move between neighbours is the noise.
    usual = statistics.median(np.abs(np.diff(_solve(design, logs, np.ones(len(logs)))[:count])))
    noise = max(_DEVIATION_PER_MEDIAN * float(usual) / math.sqrt(2), _LEAST_NOISE)
    misfits = _robust_misfits(design, logs, count, noise)
    is_disturbed = misfits > DISTURBED * noise
    weights = np.where(is_disturbed, misfits, noise) ** -2
    return Levels(
        releases,
        {**dict(zip(names, _solve(design, logs, weights).tolist(), strict=True)), unit: 0},
        np.linalg.inv(_normal_matrix(design, weights))[:count, :count],
        Spread(noise**2, (count - 1) // 3),
        [each for each, is_out in zip(readings, is_disturbed, strict=True) if not is_out],
        [each for each, is_out in zip(readings, is_disturbed, strict=True) if is_out],
    )
