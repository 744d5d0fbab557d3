# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "svd of a matrix with one infinite entry never returns"
# url = "https://github.com/numpy/numpy/issues/32591"
# related = ["https://github.com/Reference-LAPACK/lapack/issues/1409"]
# standing = "reproduced"
# cause = "dependency"
# tags = ["lapack", "nan"]
# timeout = 8
#
# [tool.jaxrepro.configs.default]
# expect = [{ outcome = "hang", kind = "busy" }]
#
# [tool.jaxrepro.configs.values_only]
# about = "no singular vectors"
# paste = "jnp.linalg.svd(matrix, compute_uv=False)"
# role = "workaround"
# args = ["--values-only"]
# ///
"""LAPACK's gesdd scales the infinity into a NaN, on which its QR iteration loops forever.

The report is numpy's, which now refuses such input. JAX calls the same routine in scipy's LAPACK;
we know of no report to JAX. Without singular vectors LAPACK takes another path, which ends.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
import jax.numpy as jnp
import numpy as np

matrix = np.ones((3, 3), np.float32)
matrix[0, 0] = np.inf
if "--values-only" in sys.argv:
    values = jnp.linalg.svd(matrix, compute_uv=False)
else:
    _, values, _ = jnp.linalg.svd(matrix)
assert not np.isfinite(np.asarray(values)).all()
