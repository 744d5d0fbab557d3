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
"""XLA hands the multiply and the sum to YNNPACK as one fusion, whose kernel crashes.

It takes float32, rank 7, and an axis of size 1 that is not the one summed. The fault is on a
worker thread, so the Python stack points wherever the main thread happened to be.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np

ones = np.ones((3, 1, 2, 2, 8, 8, 8), np.float32)
total = jax.jit(lambda left, right: (left * right).sum(axis=3))(ones, ones + 1)
np.testing.assert_array_equal(total, 4)
