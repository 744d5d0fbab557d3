"""Estimate how many buds in an orchard survive the frosts of a spring."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("orchard")

TREES, BUDS = 400, 900
LOSS_PER_DEGREE = 0.03
NIGHTLY_LOWS = [-6.0, -4.5, -5.0, -3.0, -3.5, 1.5, -2.5, 4.0, -3.0, 6.5]


def frost_damage(temperature):
    return -LOSS_PER_DEGREE * jnp.minimum(temperature, 0.0)


@jax.jit
def one_night(key, buds, temperature):
    return buds - jax.random.binomial(key, buds, frost_damage(temperature))


def main():
    shelter = np.random.default_rng(4).uniform(0, 2, TREES).astype(np.float32)
    buds = jnp.full(TREES, BUDS, jnp.float32)
    key = jax.random.PRNGKey(21)
    for night, low in enumerate(NIGHTLY_LOWS):
        buds = one_night(jax.random.fold_in(key, night), buds, low + shelter)
        log.info("night %d, low of %.1f C: %.0f buds a tree", night, low, float(buds.mean()))
    print(f"surviving: {float(buds.mean()) / BUDS:.1%}, worst tree {int(buds.min())} buds")


if __name__ == "__main__":
    main()
