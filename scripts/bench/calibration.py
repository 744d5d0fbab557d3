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
    simulate_windows,
)

RATES = (1, 0.5, 0.3, 0.1)
SEARCHES = 500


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


def rounds() -> Iterator[Figure]:
    """The search's own rounds, and one more in which the failure is confirmed alone."""
    most = 1 + max(trial.rounds for trial in simulate_breaks(1, SEARCHES, workers=8))
    yield Figure("Rounds for one edge with eight workers, at worst", str(most), "4", most <= 4)


def calibration() -> Iterator[Figure]:
    kinds = simulate_breaks, simulate_windows, _bayesect
    with ProcessPoolExecutor() as pool:
        started = {
            rate: [pool.submit(each, rate, SEARCHES) for each in kinds]
            for rate in reversed(RATES)  # the longest first
        }
        for rate in RATES:
            breaks, windows, theirs = (future.result() for future in started[rate])
            what = f"{SEARCHES} simulated searches at rate {rate}, two runs at a time"
            measured = f"{_summary(breaks)}; git_bayesect {_summary(theirs)}"
            yield Figure(f"{what}, of a break", measured, "95%", _share_right(breaks) >= 0.95)
            yield Figure(
                f"{what}, of a window", _summary(windows), "95%", _share_right(windows) >= 0.95
            )
