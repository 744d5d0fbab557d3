"""Ask for an array of as many bytes as the argument says, after some work that does not matter."""

import sys

import jax
import jax.numpy as jnp

ROW = 2**20

weights = jnp.linspace(0, 1, 64)
print("loss", jax.jit(lambda w: (w**2).mean())(weights))
rows = int(sys.argv[1]) // (4 * ROW)
jnp.zeros((rows, ROW), jnp.float32).block_until_ready()
