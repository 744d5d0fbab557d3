"""What a series' confirmed rises have left on later releases."""

import statistics
from collections.abc import Iterator
from itertools import takewhile

from jaxrepro.track.history.fitted import HALF_A_STEP
from jaxrepro.track.history.series import LEAST_RATIO, Series, Step

FAR_WORSE = 2.0


def _rises_not_undone(series: Series, steps: list[Step]) -> Iterator[Step]:
    """Give the rises that no later fall took back to within LEAST_RATIO of the level before."""
    for place, rise in enumerate(steps):
        lows = (series.medians[step.new] for step in steps[place:] if not step.rises)
        if rise.rises and all(low >= series.medians[rise.old] * LEAST_RATIO for low in lows):
            yield rise


def standing_rises(series: Series) -> list[Step]:
    """List the confirmed rises that were not undone, and have not drifted most of the way back."""
    *_, newest = series.medians.values()
    rises = _rises_not_undone(series, series.confirmed_steps)
    return [rise for rise in rises if newest >= series.medians[rise.old] * HALF_A_STEP]


def far_worse_than(series: Series) -> dict[str, str]:
    """For each release that is FAR_WORSE than one before a rise, name that one.

    Such a stretch begins only at a confirmed rise. It ends when the level, taken with the next two
    releases', is no longer so high. So noise cannot switch it on and off.
    """
    level, order, steps = series.medians, list(series.medians), series.confirmed_steps
    found, edges = dict[str, str](), {step.new for step in steps}
    for count, step in enumerate(steps, 1):
        if not step.rises:
            continue
        rises = _rises_not_undone(series, steps[:count])
        before = min((rise.old for rise in rises), key=level.__getitem__)
        for place in range(order.index(step.new), len(order)):
            ahead = takewhile(lambda release: release not in edges, order[place + 1 : place + 3])
            usual = statistics.median(level[release] for release in (order[place], *ahead))
            if usual < level[before] * FAR_WORSE:
                break
            found[order[place]] = before
    return found
