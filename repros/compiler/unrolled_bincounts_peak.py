# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An unrolled loop keeps the temporaries of all its steps at once"
# url = "https://github.com/openxla/xla/issues/35719"
# standing = "reproduced"
# cause = "jax"
# operations = ["bincount"]
# tags = ["scheduler"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.5.1..", kind = "memory", metric = "peak_mb", ratio = 1.6, control = "0.4.38" }]
#
# [tool.jaxrepro.configs.memory_scheduler]
# about = "the schedule that saves memory"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_enable_concurrency_optimized_scheduler=false" }
# releases = "0.5.1.."
# otherwise = "nothing to work around here"
# ///
"""A joint histogram for each pair of five columns needs one 12 MB array of bin numbers at a time.

XLA:CPU orders the program for concurrency: it computes all 25 such arrays before it counts the
first, so they cannot share a buffer. Its other scheduler cures it.
"""

import os
import resource
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PJRT_NPROC"] = "2"

import jax
import jax.numpy as jnp
import numpy as np

LEVELS = 8


def histograms(columns: list[Any]) -> list[Any]:
    return [
        jnp.bincount(a.astype(jnp.int32) * LEVELS + b, length=LEVELS**2)
        for a in columns
        for b in columns
    ]


rng = np.random.default_rng(0)
columns = [rng.integers(0, LEVELS, 3_000_000, np.uint8) for _ in range(5)]
counts = jax.block_until_ready(jax.jit(histograms)(columns))
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

np.testing.assert_array_equal(counts[1], np.bincount(columns[0] * LEVELS + columns[1]))
print(f"METRIC peak_mb={peak_mb:.0f}")
