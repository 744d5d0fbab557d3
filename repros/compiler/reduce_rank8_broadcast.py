# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A weighted sum over one axis of a rank-8 array segfaults"
# url = "https://github.com/jax-ml/jax/issues/39257"
# standing = "reproduced"
# cause = "jax"
# family = "YNNPACK fusions"
# tags = ["ynnpack"]
# needs = ["x86_64"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.2..0.11.0", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.no_ynn]
# about = "no YNNPACK fusions"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type=" }
# releases = "0.10.2..0.11.0"
# otherwise = "not needed, or of no use, on this release"
# ///
"""Weights of rank 3 are broadcast against a table of rank 8, and one axis is summed.

YNNPACK's kernel for the fusion crashes while it merges the dimensions of a transpose. The report
saw a hang instead on some processors, and nothing wrong on Arm.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np


def log_evidence(weights: jax.Array, table: jax.Array) -> jax.Array:
    return jnp.log((weights.reshape(weights.shape + (1,) * 5) * table).sum(axis=2))


weights = np.ones((10, 4, 6), np.float32)
table = np.ones(weights.shape + (9,) * 5, np.float32)
np.testing.assert_allclose(jax.jit(log_evidence)(weights, table), np.log(6), rtol=1e-5)
