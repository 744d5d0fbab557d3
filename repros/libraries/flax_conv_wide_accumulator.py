# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A bfloat16 convolution that accumulates in float32 has no gradient"
# url = "https://github.com/jax-ml/jax/pull/36734"
# fix = "https://github.com/jax-ml/jax/commit/585f9f2b8a06213b217e0c06c4c809971d4b579a"
# related = ["https://github.com/jax-ml/jax/issues/31592"]
# standing = "reproduced"
# cause = "jax"
# operations = ["preferred_element_type"]
# common_error = true
# tags = ["flax", "convolution", "bfloat16", "grad"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "..0.9.2", outcome = "error", kind = "TypeError" }]
#
# [tool.jaxrepro.configs.flax]
# through = "flax"
# packages = ["flax"]
# args = ["--flax"]
# releases = "0.8.0..0.11.1,0.12.0.."
# otherwise = "the nnx of this date has no preferred_element_type, or cannot be imported"
# expect = [{ jax = "0.8.0..0.9.2", outcome = "error", kind = "TypeError" }]
# ///
"""A river's flow is modelled as a filter over three days of rain, in mixed precision.

The convolution has a preferred_element_type, which nnx.Conv passes on too, and the forward pass
works. The cotangent is then float32, while the saved operand is bfloat16. JAX's transpose rule
convolves the two without a cast, and its own type check refuses that with a TypeError.
"""

import inspect
import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

rain = np.array([0, 4, 9, 1, 0, 0, 6, 2], np.float32)


def total_flow(weights: Any) -> Any:
    days = jnp.asarray(rain, jnp.bfloat16).reshape(1, 1, -1)
    return jax.lax.conv(days, weights, (1,), "VALID", preferred_element_type=jnp.float32).sum()


def gradient_through_flax() -> Any:
    try:
        from flax import nnx
    except (ImportError, AttributeError, TypeError) as error:
        print("the flax.nnx of this date cannot be imported:", error)
        sys.exit(77)
    if "preferred_element_type" not in inspect.signature(nnx.Conv.__init__).parameters:
        print("the nnx.Conv of this date has no preferred_element_type")
        sys.exit(77)
    mixed = {"dtype": jnp.bfloat16, "preferred_element_type": jnp.float32}
    layer = nnx.Conv(1, 1, (3,), padding="VALID", use_bias=False, rngs=nnx.Rngs(0), **mixed)
    return jax.tree.leaves(nnx.grad(lambda model: model(rain.reshape(1, -1, 1)).sum())(layer))[0]


if "--flax" in sys.argv:
    by_lag = gradient_through_flax()
else:
    by_lag = jax.grad(total_flow)(jnp.ones((1, 1, 3), jnp.bfloat16)).astype(jnp.float32)
np.testing.assert_array_equal(by_lag.ravel(), [rain[day : day + 6].sum() for day in range(3)])
