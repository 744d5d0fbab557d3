# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Calling a small jitted function"
# metrics = ["compile_s", "call_s"]
# env = { JAX_PLATFORMS = "cpu" }
# ///
"""The cost of a call that has almost nothing to compute."""

import jax
import numpy as np
from _measure import once, steady, warm_compiler

warm_compiler()
add, ones = jax.jit(lambda a, b: a + b), jax.device_put(np.ones(8, np.float32))
once("compile_s", lambda: add(ones, ones).block_until_ready())
steady("call_s", lambda: add(ones, ones).block_until_ready())
np.testing.assert_array_equal(add(ones, ones), 2)
