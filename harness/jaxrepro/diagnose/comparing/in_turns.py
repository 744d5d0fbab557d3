"""Run the two sides alone and in turns, for as many pairs as a timing needs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from jaxrepro.diagnose.comparing.observations import Observations
from jaxrepro.diagnose.comparing.sides import Sides
from jaxrepro.diagnose.differences.costs import CONFIDENCE, LEAST_RATIO, Growth
from jaxrepro.run.record import Record
from jaxrepro.search.oracles.base import Result, passed
from jaxrepro.search.stats.ratios import RATIO_WITHOUT_SPREAD
from jaxrepro.search.stats.stopping import MIN_PAIRS, StoppingRule

FIRST_PAIRS = 2
LONG_RUN_S = 30  # two such pairs may be enough, as they may for a very large ratio


def pairs_wanted(growth: Growth | None) -> int:
    """Say how many pairs a suspected growth needs in all, given those that it has."""
    if growth is None or (pairs := len(growth.samples[0])) < FIRST_PAIRS:
        return FIRST_PAIRS
    is_plain = growth.ratio.value >= RATIO_WITHOUT_SPREAD
    fewest = FIRST_PAIRS if is_plain or growth.bad_runs[0]["wall_s"] > LONG_RUN_S else MIN_PAIRS
    return pairs + StoppingRule(LEAST_RATIO, CONFIDENCE, fewest).wants_more(growth.ratio, pairs)


def passes_in(results: Sequence[Sequence[Result]]) -> list[list[Record]] | None:
    """Give each side's runs, or None if any did not pass."""
    runs = [list(filter(None, map(passed, side))) for side in results]
    return runs if list(map(len, runs)) == list(map(len, results)) else None


def in_turns(
    sides: Sides, seen: Observations, pairs: Callable[[list[Record], list[Record]], int]
) -> Observations:
    """Make as many pairs as the function asks for, given the runs so far. A failure ends them."""

    def totals(results: list[list[Result]]) -> list[int]:
        runs = passes_in(results)
        return [1 if runs is None else pairs(*runs)] * 2

    good, bad = sides.timed()
    good_runs, bad_runs = sides.runs([good, replace(bad, look_closely=True)], totals)
    return replace(seen, good_runs=good_runs, bad_runs=bad_runs)
