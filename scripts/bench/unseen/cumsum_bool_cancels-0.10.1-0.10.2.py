"""Charge a custody fee for every day since each client's first trade."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("billing")

CLIENTS, DAYS, DAILY_FEE = 6, 30, 0.35


def load_trades():
    rng = np.random.default_rng(14)
    trades = np.zeros((CLIENTS, DAYS), np.int32)
    for book in trades:
        buy, sell = np.sort(rng.choice(DAYS, 2, replace=False))
        book[buy] = 10 * rng.integers(1, 9)
        book[sell] = -book[buy] if rng.random() < 0.6 else -5
    return trades


@jax.jit
def bill(trades):
    onboarded = trades.cumsum(axis=1, dtype=bool)
    days = onboarded.sum(axis=1)
    return days, days * DAILY_FEE


def main():
    trades = load_trades()
    log.info("%d trades loaded", np.count_nonzero(trades))
    days, fees = bill(trades)
    for client in range(CLIENTS):
        print(f"client {client}: {days[client]:2d} days, {fees[client]:5.2f} EUR")
    print(f"total {jnp.sum(fees):.2f} EUR")


if __name__ == "__main__":
    main()
