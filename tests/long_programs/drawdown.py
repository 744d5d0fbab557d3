"""Replay a price series tick by tick, with a stop-loss rule, for several limits."""

import logging
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

log = logging.getLogger("drawdown")
TICKS = 150_000
LIMITS = (0.6, 0.7, 0.8, 0.9)


class State(NamedTuple):
    tick: jax.Array
    peak: jax.Array
    worst: jax.Array


def simulate_prices(seed, drift=2e-6, volatility=2e-4):
    steps = np.random.default_rng(seed).normal(drift, volatility, TICKS)
    return (100 * np.exp(np.cumsum(steps))).astype("float32")


@jax.jit
def returns_of(prices):
    return jnp.diff(jnp.log(prices))


def moments(returns):
    centred = returns - returns.mean()
    variance = (centred**2).mean()
    return {
        "mean": float(returns.mean()),
        "deviation": float(jnp.sqrt(variance)),
        "skew": float((centred**3).mean() / variance**1.5),
    }


def daily_closes(prices, ticks_a_day=1000):
    return prices.reshape(-1, ticks_a_day)[:, -1]


@jax.jit
def hold_until_stopped(prices, limit):
    def is_holding(state):
        return (state.tick < len(prices)) & (state.worst < limit)

    def next_tick(state):
        price = prices[state.tick]
        peak = jnp.maximum(state.peak, price)
        return State(state.tick + 1, peak, jnp.maximum(state.worst, 1 - price / peak))

    return jax.lax.while_loop(is_holding, next_tick, State(0, prices[0], jnp.float32(0)))


class Ledger:
    def __init__(self):
        self.entries = {}

    def enter(self, limit, prices, state):
        sold_at = prices[int(state.tick) - 1]
        self.entries[limit] = (float(sold_at / prices[0] - 1), float(state.worst))

    def best(self):
        return max(self.entries, key=lambda limit: self.entries[limit][0])

    def show(self):
        for limit, (gain, worst) in self.entries.items():
            print(f"limit {limit:.0%}: gain {gain:.2%}, worst fall {worst:.2%}")


def moving_average(closes, days):
    return np.convolve(closes, np.ones(days) / days, mode="valid")


def crossings(closes, short=5, long=20):
    slow = moving_average(closes, long)
    fast = moving_average(closes, short)[-len(slow) :]
    return int(np.count_nonzero(np.diff(np.sign(fast - slow))))


def longest_rise(closes):
    longest = current = 0
    for change in np.diff(closes):
        current = current + 1 if change > 0 else 0
        longest = max(longest, current)
    return longest


def sharpe_ratio(closes, days_a_year=252):
    gains = np.diff(np.log(closes))
    return float(np.sqrt(days_a_year) * gains.mean() / gains.std())


def main():
    logging.basicConfig(level=logging.INFO)
    ledger = Ledger()
    for seed in range(3):
        prices = simulate_prices(seed)
        log.info("deviation %.1e", moments(returns_of(prices))["deviation"])
        print("the best close:", daily_closes(prices).max())
        closes = daily_closes(prices)
        print(f"{crossings(closes)} crossings, and a rise of {longest_rise(closes)} days")
        print(f"Sharpe ratio {sharpe_ratio(closes):.2f}")
        for limit in tqdm(LIMITS, leave=False):
            ledger.enter(limit, prices, hold_until_stopped(prices, limit))
        ledger.show()
    print("the best limit:", ledger.best())


if __name__ == "__main__":
    main()
