# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A large jitted matmul adds a row of offsets wrongly"
# url = "https://github.com/openxla/xla/issues/13054"
# fix = "https://github.com/openxla/xla/pull/13301"
# standing = "reproduced"
# cause = "jax"
# operations = ["dot_general", "add"]
# tags = ["onednn"]
# needs = ["x86_64"]
# expect = [{ jax = "0.4.24..0.4.28", outcome = "fail" }]
# ///
"""A video frame is colour-mixed, is laid at half strength over a background, and tinted.

XLA fuses the large matmul, the scaling and both additions into one oneDNN call, which applies the
row of offsets wrongly. On 0.4.28 every channel gets the first offset, with or without the scaling.
Small matrices do not go to oneDNN. This script has run only with AVX-512.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np

PIXELS = 1920 * 1080
OFFSETS = np.array([16, 128, 64], np.float32)


@jax.jit
def compose(frame: jax.Array, mixing: jax.Array, background: jax.Array) -> jax.Array:
    return 0.5 * (frame @ mixing) + background + OFFSETS


frame, background = np.random.default_rng(0).integers(0, 256, (2, PIXELS, 3)).astype(np.float32)
mixing = np.array([[1, 2, -1], [2, 0, 2], [1, -2, -1]], np.float32)
composed = np.asarray(compose(frame, mixing, background))
np.testing.assert_array_equal(composed[:4], frame[:4] @ mixing / 2 + background[:4] + OFFSETS)
