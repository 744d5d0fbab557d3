# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "jnp.pad fills the corners from the wrong axis"
# url = "https://github.com/jax-ml/jax/issues/26888"
# fix = "https://github.com/jax-ml/jax/commit/7f05b74bca207855f58ea5adb12b3c8ef3a6fc51"
# standing = "reproduced"
# cause = "jax"
# operations = ["pad"]
# tags = ["numpy-api"]
# expect = [{ jax = "0.4.36..0.5.2", outcome = "fail" }]
# ///
"""With one constant before and another after, the last axis must decide the corners.

Commit fcde8aa696 rewrote constant padding, and with it the order in which the sides are written.
"""

import jax.numpy as jnp
import numpy as np

inside = np.ones((2, 3), np.float32)
padded = jnp.pad(inside, 1, constant_values=(5, 7))
np.testing.assert_array_equal(padded, np.pad(inside, 1, constant_values=(5, 7)))
