# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "pmap never frees a function it has run, nor what that refers to"
# standing = "reproduced"
# cause = "jax"
# operations = ["pmap"]
# tags = ["pmap", "leak"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.8.0..", kind = "memory", metric = "resident_mb", ratio = 1.7, control = "0.7.2" }]
#
# [tool.jaxrepro.configs.clear_caches]
# about = "jax.clear_caches() after each round"
# paste = "jax.clear_caches()  # after each round"
# role = "workaround"
# args = ["--clear"]
# releases = "0.8.0.."
# otherwise = "nothing to work around here"
# ///
"""Each round makes a trainer that owns 64 MB of data, pmaps its step, and drops both.

Since 0.8.0 pmap keeps its shard_map in a cache with weak keys, _cached_shard_map. The key is the
user's function, but the value is a closure over that same function, so no entry ever dies. Here
the function holds the trainer, and the trainer its data. jax.clear_caches() lets them go.
We know of no report.
"""

import gc
import os
import sys
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import numpy as np


class Trainer:
    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.data = np.ones((2**21, 8), np.float32)

    def fit(self) -> None:
        step = jax.pmap(lambda batch: batch * self.rate)
        np.testing.assert_array_equal(step(self.data[:1].copy()), np.full((1, 8), self.rate))


for rate in range(2, 8):
    Trainer(rate).fit()
    if "--clear" in sys.argv:
        jax.clear_caches()
gc.collect()

pages = int(Path("/proc/self/statm").read_text().split()[1])
print(f"METRIC resident_mb={pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.0f}")
