# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A rank-7 multiply and sum with an axis of size 1 segfaults"
# url = "https://github.com/jax-ml/jax/issues/40412"
# standing = "reproduced"
# cause = "jax"
# family = "YNNPACK fusions"
# tags = ["ynnpack"]
# needs = ["x86_64"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.2", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.no_ynn]
# about = "no YNNPACK fusions"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type=" }
# releases = "0.10.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A radio telescope weights its samples and adds up its two dishes. There is only one beam.

XLA hands the multiply and the sum to YNNPACK as one fusion, whose kernel crashes. It takes float32,
rank 7, and an axis of size 1 that is not the one summed; we saw it only in sums of two terms. The
fault is on a worker thread, so the Python stack points wherever the main thread happened to be.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

AXES = {"night": 5, "beam": 1, "polarity": 2, "dish": 2, "band": 6, "minute": 10, "sample": 16}
DISH = list(AXES).index("dish")


@jax.jit
def combine_dishes(voltages: jax.Array, gains: jax.Array) -> jax.Array:
    return jnp.sum(gains * voltages, DISH)


voltages, gains = np.random.default_rng(0).integers(-4, 5, (2, *AXES.values())).astype(np.float32)
combined = combine_dishes(voltages, gains)
np.testing.assert_array_equal(combined, np.einsum("nbpdfms,nbpdfms->nbpfms", voltages, gains))
