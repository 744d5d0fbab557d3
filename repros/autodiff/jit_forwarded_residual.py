# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A jit that passes an argument through gives a wrong gradient"
# url = "https://github.com/jax-ml/jax/issues/20267"
# standing = "reproduced"
# cause = "jax"
# operations = ["pjit"]
# tags = ["autodiff"]
# expect = [{ jax = "0.4.20..0.4.25", outcome = "fail" }]
# ///
"""A jitted step returns its clock untouched, ahead of a growth factor and a cost.

The backward pass needs the factor, and finds it by its position among the outputs. Outputs that
are only forwarded are pruned without renumbering, so it reads the next one. The report had no next
one and got an IndexError; here the gradient is silently wrong.
"""

import jax
import jax.numpy as jnp
import numpy as np


def step(clock: jax.Array, rate: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    return clock, jnp.exp(rate), rate + 40


def growth(rate: jax.Array) -> jax.Array:
    factor: jax.Array = jax.jit(step)(jnp.float32(9), rate)[1]
    return factor


np.testing.assert_allclose(jax.grad(growth)(jnp.log(3.0)), 3, rtol=1e-5)
