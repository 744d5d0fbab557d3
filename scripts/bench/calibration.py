"""Whether "95% sure" is right 95% of the time, and what it costs beside git_bayesect."""

import random
import statistics
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from git_bayesect import Bisector

from scripts.bench.common import Figure
from scripts.bench.simulation import (
    CONFIDENCE,
    MAX_RUNS,
    RELEASES,
    Trial,
    simulate_breaks,
)

RATES = (1, 0.5, 0.3, 0.1)
SEARCHES = 1000


def _bayesect(rate: float, count: int) -> list[Trial]:
    """With its default priors, on the same edges. It numbers builds from the newest."""
    rng, trials = random.Random(f"breaks {rate}"), []
    warnings.simplefilter("ignore")
    for edge in [rng.randrange(1, RELEASES) for _ in range(count)]:
        bisector, runs = Bisector([1.0] * RELEASES), 0
        while bisector.distribution.max() < CONFIDENCE and runs < MAX_RUNS:
            index, runs = bisector.select(), runs + 1
            bisector.record(index, RELEASES - 1 - index >= edge and rng.random() < rate)
        found = RELEASES - 1 - int(bisector.distribution.argmax())
        trials.append(Trial(runs, bisector.distribution.max() >= CONFIDENCE, found == edge))
    return trials


def _share_right(trials: list[Trial]) -> float:
    return statistics.fmean(trial.right for trial in trials if trial.answered)


def _summary(trials: list[Trial]) -> str:
    answered, runs = (
        sum(trial.answered for trial in trials),
        statistics.fmean(t.runs for t in trials),
    )
    return f"{_share_right(trials):.1%} of {answered} right, {runs:.0f} runs"


def calibration() -> Iterator[Figure]:
    with ProcessPoolExecutor() as pool:
        started = {
            rate: [pool.submit(each, rate, SEARCHES) for each in (simulate_breaks, _bayesect)]
            for rate in reversed(RATES)  # the longest first
        }
        for rate in RATES:
            ours, theirs = (future.result() for future in started[rate])
            measured = f"{_summary(ours)}; git_bayesect {_summary(theirs)}"
            what = f"{SEARCHES} simulated breaks at rate {rate}"
            yield Figure(what, measured, "95%", _share_right(ours) >= 0.95)
