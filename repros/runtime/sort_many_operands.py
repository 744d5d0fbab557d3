# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A sort of more than 16 arrays at once fails on the CPU"
# url = "https://github.com/jax-ml/jax/issues/23727"
# standing = "reproduced"
# cause = "jax"
# tags = ["thunks"]
# expect = [{ jax = "0.4.33", outcome = "error", kind = "XlaRuntimeError" }]
# ///
"""A table of 20 columns is ordered by its first, with the others carried along.

The CPU's new runtime had a sort for each number of operands up to 16, and none for more.
"""

import jax
import jax.numpy as jnp
import numpy as np

arrival = np.array([40, 10, 50, 30, 20], np.int32)
columns = [jnp.asarray(arrival + offset) for offset in range(20)]
ordered = jax.lax.sort(columns, num_keys=1)
np.testing.assert_array_equal(ordered, np.arange(20)[:, None] + [10, 20, 30, 40, 50])
