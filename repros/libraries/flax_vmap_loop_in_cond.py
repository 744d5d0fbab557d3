# /// script
# dependencies = ["jax", "numpy", "flax"]
#
# [tool.jaxrepro]
# title = "vmap batches the weights that a flax loop inside a cond only reads"
# url = "https://github.com/google/flax/issues/4709"
# fix = "https://github.com/jax-ml/jax/commit/672ee47b0f9135bc93ed13310a6453a3afb3da13"
# related = ["https://github.com/google/flax/issues/4700"]
# standing = "reproduced"
# cause = "jax"
# tags = ["flax", "vmap", "scan"]
# releases = "0.4.36.."
# otherwise = "the flax of this date has no nnx.fori_loop"
# expect = [{ jax = "0.4.36..0.6.0", outcome = "error", kind = "ValueError" }]
# ///
"""nnx.vmap refuses a shared layer that is applied in an nnx.fori_loop inside an nnx.cond.

nnx passes a module's state in and out of every transform, in case it changes. JAX's scan returned
a carry that it never wrote as a new value, so cond could not see that both branches give back the
same weights, and vmap selected between them per example. Batched weights then break the promise
of in_axes=None, and the ValueError that says so is the bug. The fix makes such a carry a constant.
"""

import sys
from typing import Any

import jax.numpy as jnp
import numpy as np

try:
    from flax import nnx
except (ImportError, AttributeError, TypeError) as error:
    print("the flax of this date has no nnx, or cannot be imported:", error)
    sys.exit(77)
if not hasattr(nnx, "fori_loop"):
    print("the flax of this date has no nnx.fori_loop")
    sys.exit(77)


def apply_twice(layer: Any, x: Any) -> Any:
    def step(_: Any, carry: Any) -> Any:
        return carry[0], carry[0](carry[1])

    return nnx.fori_loop(0, 2, step, (layer, x))[1]


def refine_if(layer: Any, x: Any, wanted: Any) -> Any:
    return nnx.cond(wanted, apply_twice, lambda _, unchanged: unchanged, layer, x)


doubling = nnx.Linear(
    2, 2, kernel_init=lambda _, shape, dtype: 2 * jnp.eye(*shape, dtype=dtype), rngs=nnx.Rngs(0)
)
batch = jnp.arange(6.0).reshape(3, 2)
refined = nnx.vmap(refine_if, in_axes=(None, 0, 0))(doubling, batch, jnp.array([True, False, True]))
np.testing.assert_array_equal(refined, [[0, 4], [2, 3], [16, 20]])
