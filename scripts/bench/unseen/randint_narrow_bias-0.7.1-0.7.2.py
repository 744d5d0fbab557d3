"""Simulate a loot table with percentile rolls, and report drop rates and gold per chest."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("loot")

TIERS = ["common", "uncommon", "rare", "epic"]
CUTOFFS = jnp.array([55, 85, 97])
GOLD = jnp.array([1.0, 5.0, 40.0, 300.0])
PLAYERS, CHESTS = 800, 250


@jax.jit
def season(key):
    rolls = jax.random.randint(key, (PLAYERS, CHESTS), minval=0, maxval=100, dtype="uint8")
    tier = (rolls[..., None] >= CUTOFFS).sum(-1)
    rates = jax.nn.one_hot(tier, len(TIERS)).mean((0, 1))
    return rates, GOLD[tier].mean()


def main():
    history = []
    for number, key in enumerate(jax.random.split(jax.random.key(2024), 4)):
        rates, gold = season(key)
        history.append(rates)
        log.info("season %d: %.1f gold per chest", number, gold)
    for name, rate in zip(TIERS, np.mean(history, axis=0), strict=False):
        print(f"{name:9s} {rate:.1%}")


if __name__ == "__main__":
    main()
