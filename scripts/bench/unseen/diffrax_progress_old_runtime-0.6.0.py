# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Run a Metropolis chain in a double-well potential and report the time spent in each well."""

import os

os.environ["XLA_FLAGS"] = "--xla_cpu_use_thunk_runtime=false"

import jax
import jax.numpy as jnp
from tqdm import tqdm

BLOCKS, STEPS, TEMPERATURE = 40, 1000, 0.6
bar = tqdm(total=BLOCKS * STEPS, desc="sampling")


def energy(x):
    return (x**2 - 1) ** 2 + 0.2 * x


def metropolis(x, key):
    move_key, accept_key = jax.random.split(key)
    proposal = x + 0.7 * jax.random.normal(move_key)
    odds = jnp.exp((energy(x) - energy(proposal)) / TEMPERATURE)
    x = jnp.where(jax.random.uniform(accept_key) < odds, proposal, x)
    return x, x


def block(x, key):
    x, trace = jax.lax.scan(metropolis, x, jax.random.split(key, STEPS))
    jax.debug.callback(lambda n: bar.update(int(n)), STEPS)
    return x, trace


@jax.jit
def sample(key):
    return jax.lax.scan(block, jnp.float32(1), jax.random.split(key, BLOCKS))[1]


left = float((sample(jax.random.key(9)) < 0).mean())
bar.close()
print(f"left well {left:.1%}, right well {1 - left:.1%}")
