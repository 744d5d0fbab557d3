# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Index arrays around an empty ellipsis give a transposed result"
# url = "https://github.com/jax-ml/jax/issues/25109"
# fix = "https://github.com/jax-ml/jax/pull/25239"
# standing = "reproduced"
# cause = "jax"
# operations = ["gather"]
# tags = ["numpy-api"]
# expect = [{ jax = "..0.4.35", outcome = "fail" }]
# ///
"""Pixels are sampled from a clip by code that allows extra axes between row and column.

In NumPy an ellipsis separates index arrays even when it stands for no axis, so the samples come
first. JAX dropped the ellipsis before it looked. With as many samples as frames, the shape is
right and the values are transposed.
"""

import jax.numpy as jnp
import numpy as np

clip = np.arange(4 * 6 * 7, dtype=np.int32).reshape(4, 6, 7)
rows, columns = np.array([5, 0, 2, 3]), np.array([1, 6, 6, 4])
by_sample = [clip[:, row, column] for row, column in zip(rows, columns, strict=True)]
np.testing.assert_array_equal(jnp.asarray(clip)[:, rows, ..., columns], by_sample)
