"""Sample a ring of coupled double wells with unadjusted Langevin dynamics."""

import logging
import time
import uuid

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_threefry_partitionable", True)
logging.basicConfig(
    level=logging.INFO,
    format="%(asctime)s | %(levelname)-7s | %(message)s",
    handlers=[logging.StreamHandler(), logging.FileHandler("langevin.log", mode="w")],
)
WALKERS, SITES, DT, STEPS = 128, 32, 0.01, 500


def energy(x):
    return jnp.sum((x**2 - 1) ** 2 + 0.5 * (x - jnp.roll(x, 1, axis=-1)) ** 2)


@jax.jit
def evolve(key, x, temperature):
    def step(x, key):
        noise = jnp.sqrt(2 * DT * temperature) * jax.random.normal(key, x.shape)
        return x - DT * jax.grad(energy)(x) + noise, None

    return jax.lax.scan(step, x, jax.random.split(key, STEPS))[0]


logging.info("experiment %s on backend %s", uuid.uuid4(), jax.default_backend())
key = jax.random.PRNGKey(7)
x = jnp.zeros((WALKERS, SITES))
for temperature in [2.0, 1.5, 1.0, 0.7, 0.5, 0.3]:
    key, sub = jax.random.split(key)
    tic = time.monotonic()
    x = evolve(sub, x, temperature).block_until_ready()
    rate = STEPS / (time.monotonic() - tic)
    walls = int(jnp.sum(x * jnp.roll(x, 1, axis=1) < 0))
    logging.info("T=%.1f energy/site=%.5f walls=%d", temperature, energy(x) / x.size, walls)
    logging.info("throughput: %d steps/s", rate)

counts, _ = np.histogram(x, bins=10, range=(-2, 2))
print("histogram:", counts)
print("final state:", x, sep="\n")
np.savez_compressed("langevin_state.npz", x=x, counts=counts)
