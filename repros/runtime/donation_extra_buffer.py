# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A donated array gets a full-size copy when a loop reads it"
# url = "https://github.com/openxla/xla/issues/45912"
# standing = "reproduced"
# cause = "jax"
# operations = ["donate"]
# tags = ["donation"]
# needs = ["linux"]
# costs = [{ jax = "..0.4.23,0.7.2..0.11.0", kind = "memory", metric = "peak_growth_mb", ratio = 1.5, control = "0.7.1" }]
# ///
"""A donated array is updated, read by a loop, and updated again. All of it fits in place.

XLA's buffer assignment gives the intermediate value a buffer of its own, which doubles the peak.
"""

import os
import resource

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

SIZE, PROBES = 25_000_000, 5  # 95 MB


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def update(field: jax.Array) -> jax.Array:
    field = jnp.exp(field)
    probed = jax.lax.fori_loop(
        0, PROBES, lambda i, total: total + field[i * (SIZE // PROBES)], jnp.float32(0)
    )
    return field - probed


like = jax.ShapeDtypeStruct((SIZE,), jnp.float32)
compiled = jax.jit(update, donate_argnums=0).lower(like).compile()
before = peak_mb()
field = compiled(jnp.zeros(SIZE, jnp.float32)).block_until_ready()
print(f"METRIC peak_growth_mb={peak_mb() - before}")
np.testing.assert_allclose(field[-1], 1 - PROBES)
