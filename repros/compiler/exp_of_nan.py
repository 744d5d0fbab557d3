# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A jitted float64 exp of a constant NaN is not NaN"
# url = "https://github.com/jax-ml/jax/issues/29537"
# standing = "reproduced"
# cause = "jax"
# operations = ["exponential"]
# tags = ["miscompile", "nan"]
# expect = [{ jax = "0.6.2", outcome = "fail" }]
# ///
"""Samples decay at their isotope's rate. One isotope's rate is unknown, and is given as NaN.

What is left of it should be NaN too, and is when computed eagerly. The compiled function gives
zero. The rate is static, so our guess is that the NaN is lost as LLVM simplifies XLA's own exp.
"""

import functools
import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
RATES = {"iodine": 0.086, "unlabelled": float("nan")}


@functools.partial(jax.jit, static_argnames="isotope")
def share_left(days: jax.Array, isotope: str) -> jax.Array:
    return jnp.exp(-RATES[isotope] * days)


left = [float(share_left(np.float64(8), isotope)) for isotope in RATES]
np.testing.assert_allclose(left, np.exp(-8 * np.array([*RATES.values()])), equal_nan=True)
