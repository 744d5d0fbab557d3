# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A jitted batch of small matrix products, then a sum, is wrong"
# url = "https://github.com/jax-ml/jax/issues/39103"
# related = ["https://github.com/LouisDesdoigts/dLux/issues/344"]
# standing = "reproduced"
# cause = "jax"
# family = "YNNPACK fusions"
# operations = ["dot_general", "reduce"]
# tags = ["miscompile"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.2", outcome = "fail" }]
#
# [tool.jaxrepro.configs.no_ynn_fusion]
# role = "workaround"
# about = "no YNNPACK fusions"
# env = { XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type=" }
# releases = "0.10.2"
# otherwise = "nothing to work around here"
# ///
"""Of the squared lengths of 32769 transformed 3-vectors, jit gets the last one wrong.

XLA:CPU hands the product and the sum to YNNPACK as one fusion, and turning those fusions off cures
it. The batch is one more than 2**15, so our guess is that the last, partial tile is at fault.
Users met it in jax-md and dLux. The inputs are small integers, so every step is exact.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np

points = np.random.default_rng(0).integers(-9, 10, (32769, 3)).astype(np.float32)
shear = np.array([[1, 2, 0], [0, 1, 3], [0, 0, 1]], np.float32)


def squared_length(point: jax.Array) -> jax.Array:
    return jnp.sum(jnp.dot(shear, point) ** 2)


lengths = jax.jit(jax.vmap(squared_length))(points)
np.testing.assert_array_equal(lengths, ((points @ shear.T) ** 2).sum(axis=1))
