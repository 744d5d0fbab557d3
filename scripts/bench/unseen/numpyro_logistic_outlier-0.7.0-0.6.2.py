"""Stress-test a reserve account against daily cash-flow shocks with heavier than normal tails."""

import jax
import jax.numpy as jnp

PATHS, DAYS, BATCHES = 20_000, 250, 8
OPENING, DRIFT, SCALE = 500.0, 0.2, 1.5


@jax.jit
def simulate(key):
    flows = DRIFT + SCALE * jax.random.logistic(key, (PATHS, DAYS))
    balance = OPENING + jnp.cumsum(flows, axis=1)
    return {
        "closing": balance[:, -1].mean(),
        "worst_day": flows.min(),
        "best_day": flows.max(),
    }


def main():
    keys = jax.random.split(jax.random.key(314), BATCHES)
    results = [jax.device_get(simulate(key)) for key in keys]
    print(f"{PATHS * BATCHES} simulated years")
    print(f"mean closing balance: {sum(r['closing'] for r in results) / BATCHES:.0f}")
    print(f"largest one-day gain: {max(r['best_day'] for r in results):.1f}")
    print(f"largest one-day loss: {-min(r['worst_day'] for r in results):.1f}")


if __name__ == "__main__":
    main()
