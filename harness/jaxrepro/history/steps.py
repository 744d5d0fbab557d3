"""The releases at which a workload's timing steps up or down, by the stored sittings."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from jaxrepro.history.compare import LEAST_RATIO
from jaxrepro.history.matrix import Row
from jaxrepro.history.sittings import (
    against_reference,
    pairs_in_sittings,
    spread_between_neighbours,
)
from jaxrepro.stats.ratios import Ratio

CONFIDENCE, MAX_SITTINGS = 0.99, 3


@dataclass(frozen=True)
class Step:
    row: Row
    metric: str
    old: str
    new: str
    rises: bool
    afresh: Ratio | None  # from the sittings after those that made it a suspect
    sittings: int

    @property
    def holds_so_far(self) -> bool:
        ratio = self.afresh
        return ratio is None or (ratio.is_change(LEAST_RATIO) and (ratio.value > 1) == self.rises)

    @property
    def is_confirmed(self) -> bool:
        return self.holds_so_far and bool(
            self.afresh and self.afresh.is_change(LEAST_RATIO, CONFIDENCE)
        )

    @property
    def wants_a_sitting(self) -> bool:
        return self.holds_so_far and not self.is_confirmed and self.sittings < MAX_SITTINGS


def steps_in(row: Row) -> Iterator[Step]:
    """Suspects too. Every release is measured, so each lies between two neighbours."""
    for metric in row.metric_names():
        ratios = against_reference(row, metric, first_only=True)
        spread = spread_between_neighbours(ratios)
        for old, new in pairwise(ratios):
            if Ratio.of_medians([ratios[old]], [ratios[new]]).is_change(LEAST_RATIO):
                pairs = pairs_in_sittings(row, metric, old, new, afresh=True)
                moves = [after / before for before, after in pairs]
                afresh = Ratio.of_medians([1] * len(moves), moves, spread) if moves else None
                yield Step(row, metric, old, new, ratios[new] > ratios[old], afresh, len(moves))
