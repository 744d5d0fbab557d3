# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "pmap on one chunk, fresh and reused"
# metrics = ["compile_s", "fresh1_s", "reused1_s", "fresh4_s", "reused4_s", "fresh8_s", "reused8_s"]
# url = "https://github.com/jax-ml/jax/issues/5065"
# env = { JAX_PLATFORMS = "cpu", XLA_FLAGS = "--xla_force_host_platform_device_count=8" }
#
# [tool.jaxrepro.metric_names]
# fresh1_s = "A chunk of 1, with a new pmap"
# reused1_s = "A chunk of 1, with a kept pmap"
# fresh4_s = "A chunk of 4, with a new pmap"
# reused4_s = "A chunk of 4, with a kept pmap"
# fresh8_s = "A chunk of 8, with a new pmap"
# reused8_s = "A chunk of 8, with a kept pmap"
# ///
"""Seconds per chunk of 1, 4 and 8 inputs: with a new pmap(f) each time, and with one kept."""

import jax
import numpy as np
from _measure import once, steady, warm_compiler


def halve_until_small(row: jax.Array) -> jax.Array:
    return jax.lax.while_loop(lambda values: values.max() >= 1, lambda values: values / 2, row)


def time_chunk(size: int) -> None:
    chunk, kept = np.full((size, 48), 8, np.float32), jax.pmap(halve_until_small)
    if size == 8:
        once("compile_s", lambda: kept(chunk).block_until_ready())
    steady(f"fresh{size}_s", lambda: jax.pmap(halve_until_small)(chunk).block_until_ready())
    steady(f"reused{size}_s", lambda: kept(chunk).block_until_ready())
    np.testing.assert_array_equal(kept(chunk), 0.5)


warm_compiler()
for size in (1, 4, 8):
    time_chunk(size)
