"""Which builds are bad, given how often each failed and passed. Pure: it knows no jax.

The model: a good build never shows the failure, and every bad one shows it at the same unknown
rate. Builds that have failed are bad. Each stretch of others between or beside them holds one run
of good builds, possibly empty, and the hypotheses are where that run starts and stops.

Islands that no run has hinted at, bad or good, are not hypothesised. The answer names the builds
that were never run instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from jaxrepro.search.stats.passes import RATES, log_rate_weights

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]

HOLE_PRIOR = 0.05  # odds of a fix and a return between two bad builds


@dataclass(frozen=True)
class Edge:
    """The change lies after build `before`, and no later than build `after`."""

    before: int
    after: int
    broke: bool
    probability: float


@dataclass(frozen=True)
class _Stretch:
    """Builds first..stop-1. Under hypothesis h, good_from[h]..good_to[h]-1 are the good ones."""

    first: int
    stop: int
    good_from: Indexes
    good_to: Indexes
    given_rate: Floats  # hypothesis x rate: prior times likelihood


def _entropy(probability: Floats) -> Floats:
    p = np.clip(probability, 1e-12, 1 - 1e-12)
    return -(p * np.log2(p) + (1 - p) * np.log2(1 - p))


def _stretch(first: int, stop: int, count: int, passes_before: Indexes) -> _Stretch:
    bounds = np.arange(first, stop + 1)
    prior = np.ones(len(bounds))
    if first == 0:
        good_from, good_to = np.zeros_like(bounds), bounds
    elif stop == count:
        good_from, good_to = bounds, np.full_like(bounds, stop)
    else:
        starts, stops = (first + side for side in np.triu_indices(len(bounds), 1))
        hinted = passes_before[stops] > passes_before[starts]
        good_from, good_to = np.append(stop, starts[hinted]), np.append(stop, stops[hinted])
        prior = np.append(1.0, np.full(hinted.sum(), HOLE_PRIOR / len(starts)))
    if first == 0 or stop == count:
        # That the end is bad too outweighs all the places for an edge together. Either end can
        # pass by luck, so each may take only half of the risk.
        prior[good_from == good_to] = 2 * (stop - first)
    all_passes = passes_before[stop] - passes_before[first]
    lucky_passes = all_passes - (passes_before[good_to] - passes_before[good_from])
    likelihood = (1 - RATES) ** lucky_passes[:, None]
    return _Stretch(first, stop, good_from, good_to, prior[:, None] * likelihood)


class Posterior:
    """The probability of each hypothesis, given the runs.

    A pass on a build that a hypothesis calls bad costs it a factor of 1 - rate. Given the rate, the
    stretches are independent, so each keeps its own table of hypothesis by rate, and the rate's
    weights are the prior times every stretch's total.
    """

    def __init__(
        self, failures: Sequence[int], passes: Sequence[int], *, is_certain: bool = False
    ) -> None:
        """Counts for each build, oldest first. At least one must have failed.

        A failure that `is_certain` is taken to show in every run, until a bad build passes.
        """
        failed, passed = np.asarray(failures), np.asarray(passes)
        self._count = len(failed)
        self._known_bad = np.flatnonzero(failed)
        passes_before = np.concatenate(([0], np.cumsum(passed)))
        fences = [-1, *self._known_bad.tolist(), self._count]
        self._stretches = [
            _stretch(left + 1, right, self._count, passes_before)
            for left, right in pairwise(fences)
            if right > left + 1
        ]
        totals = [stretch.given_rate.sum(axis=0) for stretch in self._stretches]
        log_weight = log_rate_weights(failed.sum(), passed[self._known_bad].sum())
        if is_certain and not passed[self._known_bad].any():
            log_weight[RATES < 1] = -np.inf
        with np.errstate(divide="ignore"):
            log_weight += sum(np.log(total) for total in totals)
        weight = np.exp(log_weight - log_weight.max())
        self._rate_weight = weight / weight.sum()
        self._conditional = [
            stretch.given_rate / np.maximum(total, 1e-300)
            for stretch, total in zip(self._stretches, totals, strict=True)
        ]
        self._marginal = [conditional @ self._rate_weight for conditional in self._conditional]
        self._best = [int(marginal.argmax()) for marginal in self._marginal]

    @property
    def rate(self) -> float:
        return float(self._rate_weight @ RATES)

    @property
    def confidence(self) -> float:
        """That the likeliest answer is right about every edge at once."""
        joint = self._rate_weight.copy()
        for conditional, best in zip(self._conditional, self._best, strict=True):
            joint *= conditional[best]
        return float(joint.sum())

    def likeliest_bad(self) -> list[bool]:
        bad = [True] * self._count
        for stretch, best in zip(self._stretches, self._best, strict=True):
            for index in range(stretch.good_from[best], stretch.good_to[best]):
                bad[index] = False
        return bad

    def edges(self, confidence: float) -> list[Edge]:
        """List the edges, each as wide as the confidence needs.

        One that may not exist is left out.
        """
        found = []
        for stretch, marginal in zip(self._stretches, self._marginal, strict=True):
            mass = marginal * (stretch.good_to > stretch.good_from)
            if stretch.first > 0:
                found.append(_narrowest(stretch.good_from, mass, confidence, broke=False))
            if stretch.stop < self._count:
                found.append(_narrowest(stretch.good_to, mass, confidence, broke=True))
        return [edge for edge in found if edge]

    def prospects(self) -> tuple[Floats, Floats]:
        """For a run on each build: the bits that it would tell about the edges, and the chance
        that it fails. A run on a bad build tells something too, through the rate."""
        bits, chance = np.zeros(self._count), np.full(self._count, self.rate)
        for stretch, given, marginal in zip(
            self._stretches, self._conditional, self._marginal, strict=True
        ):
            failing = given @ (self._rate_weight * RATES)
            leftover = marginal * _entropy(failing / np.maximum(marginal, 1e-300))
            inside = slice(stretch.first, stretch.stop)
            chance[inside] = _sum_where_bad(stretch, failing)
            bits[inside] = _entropy(chance[inside]) - _sum_where_bad(stretch, leftover)
            bits[self._known_bad] += _entropy(failing.sum()) - leftover.sum()
        return bits, chance


def _sum_where_bad(stretch: _Stretch, values: Floats) -> Floats:
    """Sum, for each build of the stretch, over the hypotheses under which it is bad."""
    starts, stops = (
        np.bincount(bound, values, stretch.stop + 1)
        for bound in (stretch.good_from, stretch.good_to)
    )
    where_bad: Floats = values.sum() - np.cumsum(starts - stops)[stretch.first : stretch.stop]
    return where_bad


def _narrowest(bounds: Indexes, mass: Floats, confidence: float, *, broke: bool) -> Edge | None:
    """Find the narrowest range that holds an edge with this confidence.

    `bounds` gives, for each hypothesis, the first build after the change.
    """
    up_to = np.concatenate(([0], np.cumsum(np.bincount(bounds, mass))))
    for width in range(1, len(up_to)):
        held = up_to[width:] - up_to[:-width]
        if held.max() >= confidence - 1e-9:
            first = int(held.argmax())
            return Edge(first - 1, first + width - 1, broke, float(held.max()))
    return None
