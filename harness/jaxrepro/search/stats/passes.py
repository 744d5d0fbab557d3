"""How many passes in a row show that a failure is gone."""

import functools

import numpy as np
from numpy.typing import NDArray

RATES = np.array([1, 0.9, 0.75, 0.6, 0.5, 0.4, 0.3, 0.22, 0.15, 0.1, 0.07, 0.045, 0.03])
# Most failures are certain. Rare ones get more than their real share, since it is they that a
# few lucky runs mistake for certain ones. scripts/bench/calibration.py checks the result.
RATE_PRIOR = np.array([3, 0.5, 0.5, 0.7, 1, 1, 1.5, 2, 3, 4, 4, 3, 2])
MAX_PASSES = 200
DEFAULT_CONFIDENCE = 0.95
# A posterior is right on average over rates. Stopping later keeps it right for each of them.
CAUTION = 2


def allowed_risk(confidence: float) -> float:
    """Give the chance of a wrong answer at which a search with this confidence may stop."""
    return (1 - confidence) / CAUTION


def log_rate_weights(failures: int, passes: int) -> NDArray[np.float64]:
    """How well each of RATES explains the runs of something that is known to be bad."""
    with np.errstate(divide="ignore"):
        lucky = passes * np.log(1 - RATES) if passes else 0
    weights: NDArray[np.float64] = np.log(RATE_PRIOR) + failures * np.log(RATES) + lucky
    return weights


@functools.cache
def passes_needed(rate: float | tuple[int, int], miss: float) -> int:
    """The fewest passes that something bad gives with a chance of at most `miss`.

    `rate` is the share of its runs that fail, or else the failures and passes seen so far.
    """
    rates, logs = (RATES, log_rate_weights(*rate)) if isinstance(rate, tuple) else ([rate], [0])
    weights = np.exp(np.array(logs) - max(logs))
    luck = (1 - np.array(rates)) ** np.arange(1, MAX_PASSES)[:, None] @ weights / weights.sum()
    return int((luck > miss).sum()) + 1
