# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A fresh pmap per chunk, hundreds of times"
# url = "https://github.com/jax-ml/jax/issues/5065"
# related = ["https://github.com/jax-ml/jax/issues/5117"]
# standing = "watch"
# cause = "jax"
# tags = ["founding", "pmap"]
# timeout = 120
# ///
"""The reported call pattern: a new pmap(f) on each chunk, the last one padded, joined at the end.

The report, on jax 0.2.6, stalled at a slice that depended on the chunk size. That release cannot
be installed, the report has no script, and with a bounded `f` the pattern is healthy on every
release that can. pmap_stuck_input shows the likely cause. This one watches the pattern, and
times it for each chunk size.
"""

import os
import time

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8 " + os.getenv("XLA_FLAGS", "")
import jax
import numpy as np

INPUTS, WIDTH = 600, 48


def halve_until_small(row: jax.Array) -> jax.Array:
    return jax.lax.while_loop(lambda values: values.max() >= 1, lambda values: values / 2, row)


rows = np.random.default_rng(0).uniform(1, 1000, (INPUTS, WIDTH)).astype(np.float32)
expected = np.ldexp(rows, -np.frexp(rows.max(axis=1, keepdims=True))[1])

for size in range(1, 9):
    began = time.perf_counter()
    padded = np.concatenate([rows, rows[: -INPUTS % size]])
    chunks = [jax.pmap(halve_until_small)(padded[i : i + size]) for i in range(0, INPUTS, size)]
    joined = np.concatenate([np.asarray(chunk) for chunk in chunks])[:INPUTS]
    print(f"METRIC chunk{size}_s={time.perf_counter() - began:.4f}")
    np.testing.assert_array_equal(joined, expected)
