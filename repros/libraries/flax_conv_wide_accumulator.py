# /// script
# dependencies = ["jax", "numpy", "flax"]
#
# [tool.jaxrepro]
# title = "A bfloat16 flax convolution that accumulates in float32 has no gradient"
# url = "https://github.com/jax-ml/jax/pull/36734"
# fix = "https://github.com/jax-ml/jax/commit/585f9f2b8a06213b217e0c06c4c809971d4b579a"
# related = ["https://github.com/jax-ml/jax/issues/31592"]
# standing = "reproduced"
# cause = "jax"
# operations = ["preferred_element_type"]
# tags = ["flax", "convolution", "bfloat16", "grad"]
# releases = "0.8.0..0.11.1,0.12.0.."
# otherwise = "the nnx of this date has no preferred_element_type, or cannot be imported"
# expect = [{ jax = "0.8.0..0.9.2", outcome = "error", kind = "TypeError" }]
# ///
"""A river's flow is modelled as a filter over three days of rain, in mixed precision.

nnx.Conv passes its preferred_element_type on to JAX, and the forward pass works. The cotangent is
then float32, while the saved operand is bfloat16. JAX's transpose rule convolves the two without a
cast, and its own type check refuses that with a TypeError.
"""

import inspect
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

try:
    from flax import nnx
except (ImportError, AttributeError, TypeError) as error:
    print("the flax.nnx of this date cannot be imported:", error)
    sys.exit(77)
if "preferred_element_type" not in inspect.signature(nnx.Conv.__init__).parameters:
    print("the nnx.Conv of this date has no preferred_element_type")
    sys.exit(77)

rain = np.array([0, 4, 9, 1, 0, 0, 6, 2], np.float32)
catchment = nnx.Conv(
    1,
    1,
    kernel_size=(3,),
    padding="VALID",
    use_bias=False,
    kernel_init=nnx.initializers.ones,
    dtype=jnp.bfloat16,
    preferred_element_type=jnp.float32,
    rngs=nnx.Rngs(0),
)


def total_flow(model: Any) -> Any:
    return model(rain.reshape(1, -1, 1)).sum()


(by_lag,) = jax.tree.leaves(nnx.grad(total_flow)(catchment))
np.testing.assert_array_equal(by_lag.ravel(), [rain[day : day + 6].sum() for day in range(3)])
