"""Eliminate the weather variable from a discrete Bayesian network of crop yields."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")

STATES = {
    "zone": 6,
    "week": 10,
    "weather": 5,
    "soil": 4,
    "crop": 7,
    "pests": 5,
    "irrigation": 6,
    "harvest": 8,
}
rng = np.random.default_rng(42)


def random_table(shape):
    table = rng.gamma(2.0, size=shape).astype(np.float32)
    return jnp.asarray(table / table.sum(axis=-1, keepdims=True))


@jax.jit
def eliminate_weather(p_weather, p_harvest):
    product = p_weather[:, :, :, None, None, None, None, None] * p_harvest
    return product.sum(axis=2)


sizes = tuple(STATES.values())
p_weather = random_table(sizes[:3])
p_harvest = random_table(sizes)
logging.info("largest factor has %d entries", p_harvest.size)
marginal = np.asarray(eliminate_weather(p_weather, p_harvest))
logging.info("weather eliminated, %d entries left", marginal.size)
print("harvest grades:", marginal.reshape(-1, STATES["harvest"]).mean(axis=0).round(4))
