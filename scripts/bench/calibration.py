"""Whether "95% sure" is right 95% of the time, and what it costs beside git_bayesect."""

import random
import statistics
import warnings
from collections.abc import Callable, Iterator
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


def _figures(
    simulations: list[Callable[[float, int], list[Trial]]], what: str, searches: int
) -> Iterator[Figure]:
    with ProcessPoolExecutor() as pool:
        started = {
            rate: [pool.submit(each, rate, searches) for each in simulations]
            for rate in RATES[::-1]
        }
        for rate in RATES:
            results = [future.result() for future in started[rate]]
            measured = "; git_bayesect ".join(map(_summary, results))
            yield Figure(
                f"{searches} simulated {what} at rate {rate}",
                measured,
                "95%",
                _share_right(results[0]) >= 0.95,
            )


def calibration() -> Iterator[Figure]:
    yield from _figures([simulate_breaks, _bayesect], "breaks", 1000)


def window_calibration() -> Iterator[Figure]:
    yield from _figures([simulate_windows], "windows", 300)
