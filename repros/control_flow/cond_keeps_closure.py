# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An array that a cond branch closes over is never freed"
# url = "https://github.com/jax-ml/jax/issues/12719"
# fix = "https://github.com/jax-ml/jax/commit/8db862c02e"
# standing = "reproduced"
# cause = "jax"
# family = "arrays kept by traced branches"
# operations = ["cond"]
# tags = ["leak"]
# needs = ["linux"]
# costs = [{ jax = "..0.4.30", kind = "memory", metric = "resident_mb", ratio = 1.7, control = "0.4.31" }]
# ///
"""Each round makes a 40 MB array, reads it in a branch of an eager cond, and drops it.

A cache of traced branches holds their constants strongly, so every array stays.
"""

import gc
import resource

import jax
import jax.numpy as jnp
import numpy as np


def first_entry(value: int) -> float:
    large = jax.device_put(np.full(10_000_000, value, np.float32))
    return float(jax.lax.cond(True, lambda: large[0], lambda: jnp.float32(-1)))


for value in range(8):
    assert first_entry(value) == value
    gc.collect()
with open("/proc/self/statm") as sizes:
    print(f"METRIC resident_mb={int(sizes.read().split()[1]) * resource.getpagesize() / 2**20}")
