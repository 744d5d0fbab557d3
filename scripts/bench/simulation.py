"""Simulated searches over 47 releases, for the calibration figures and their test."""

import random
from dataclasses import dataclass

from jaxrepro.search.strategies.base import Reading
from jaxrepro.search.strategies.edges import Edges

RELEASES = 47
CONFIDENCE = 0.95
MAX_RUNS = 1000


@dataclass(frozen=True)
class Trial:
    runs: int
    answered: bool
    right: bool
    rounds: int = 0


def search_once(bad: range, rate: float, workers: int, rng: random.Random) -> Trial:
    """The user has named a bad release. Each round's runs are chosen before any of them ends."""
    edges = Edges(CONFIDENCE, suspect=rng.choice(bad) if bad.stop < RELEASES else RELEASES - 1)
    edges.start([[]] * RELEASES)
    runs = rounds = 0
    while runs < MAX_RUNS and (batch := edges.ask(workers, [])):
        runs, rounds = runs + len(batch), rounds + 1
        for index in batch:
            edges.tell(index, Reading.BAD if index in bad and rng.random() < rate else Reading.GOOD)
    belief = edges.result()
    answered = edges.is_finished and belief.posterior is not None
    return Trial(runs, answered, belief.likeliest_bad() == set(bad), rounds)


def simulate_breaks(rate: float, count: int, workers: int = 2) -> list[Trial]:
    rng = random.Random(f"breaks {rate}")
    edges = [rng.randrange(1, RELEASES) for _ in range(count)]
    return [search_once(range(edge, RELEASES), rate, workers, rng) for edge in edges]


def simulate_windows(rate: float, count: int, workers: int = 2) -> list[Trial]:
    rng = random.Random(f"windows {rate}")
    windows = [range(*sorted(rng.sample(range(1, RELEASES), 2))) for _ in range(count)]
    return [search_once(window, rate, workers, rng) for window in windows]
