"""Simulated searches over 47 releases, for the calibration figures and their test."""

import random
from dataclasses import dataclass

from jaxrepro.bisect.search import Reading, Search, Tally

RELEASES = 47
CONFIDENCE = 0.95
MAX_RUNS = 1000


@dataclass(frozen=True)
class Trial:
    runs: int
    answered: bool
    right: bool


def search_once(bad: range, rate: float, rng: random.Random) -> Trial:
    """The user has named the newest release as a bad one."""
    search = Search([Tally()] * RELEASES, CONFIDENCE, suspect=RELEASES - 1)
    for runs in range(MAX_RUNS):
        if (index := search.next_build([1.0] * RELEASES)) is None:
            return Trial(runs, search.posterior is not None, search.likeliest_bad() == set(bad))
        failed = index in bad and rng.random() < rate
        search = search.after(index, Reading.BAD if failed else Reading.GOOD)
    return Trial(MAX_RUNS, answered=False, right=False)


def simulate_breaks(rate: float, count: int) -> list[Trial]:
    rng = random.Random(f"breaks {rate}")
    edges = [rng.randrange(1, RELEASES) for _ in range(count)]
    return [search_once(range(edge, RELEASES), rate, rng) for edge in edges]
