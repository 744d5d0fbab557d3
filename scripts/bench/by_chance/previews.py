"""Show a few examples that are drawn with no seed, and then a result that is not."""

import random

import jax.numpy as jnp

for shard in ("train", "valid", "test"):
    print("preview of", shard, "is a", random.choice(["cat", "dog"]))
print("flipped:", random.random() < 0.5)
print("mean pixel", jnp.linspace(0, 1, 64).mean())
