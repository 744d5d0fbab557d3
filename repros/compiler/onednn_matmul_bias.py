# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A jitted gradient repeats its first component in all of them"
# url = "https://github.com/openxla/xla/issues/13054"
# fix = "https://github.com/openxla/xla/pull/13301"
# standing = "reproduced"
# cause = "jax"
# operations = ["dot_general", "add"]
# tags = ["onednn"]
# needs = ["x86_64"]
# expect = [{ jax = "0.4.24..0.4.28", outcome = "fail" }]
# ///
"""The gradient holds a large matmul plus a broadcast row, which XLA fuses into one oneDNN call.

The fused addition broadcasts the row wrongly. Small matrices do not go to oneDNN. It shows with
AVX2 as with AVX-512.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

slope = np.array([2, 5, 9], np.float32)
samples = jnp.ones((1_000_000, 3))


def cost(sample: jax.Array, centre: jax.Array) -> jax.Array:
    offset, curvature = sample - centre, jnp.zeros((3, 3))
    return offset @ slope + offset @ curvature @ offset


def mean_cost(centre: jax.Array) -> jax.Array:
    return jax.vmap(cost, in_axes=(0, None))(samples, centre).mean()


np.testing.assert_allclose(jax.jit(jax.grad(mean_cost))(jnp.ones(3)), -slope, rtol=2e-2)
