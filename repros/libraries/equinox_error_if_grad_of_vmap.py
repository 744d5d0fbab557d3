# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "The gradient of a vmapped equinox.error_if fails on an integer"
# url = "https://github.com/jax-ml/jax/issues/28144"
# fix = "https://github.com/jax-ml/jax/commit/82a79c598593c287e2fcf06707c656e45a6bf307"
# related = ["https://github.com/patrick-kidger/optimistix/issues/129"]
# standing = "reproduced"
# cause = "jax"
# tags = ["equinox", "custom_jvp", "vmap", "grad"]
# releases = "..0.4.33,0.4.35.."
# otherwise = "the equinox of this date gives integers a tangent that JAX has begun to refuse"
# expect = [{ jax = "0.6.0", outcome = "error", kind = "TypeError" }]
# ///
"""Each line of an order has a price and a count, checked together. The total is differentiated.

error_if is a custom_jvp inside a jit, and its rule gives the integer count a SymbolicZero tangent.
When vmap moved that tangent's batch axis, JAX rebuilt it as its internal Zero, which the code that
traces the rule takes for an array. The TypeError says that Zero is not a valid JAX type. The
gradient of a vmapped optimistix solve, which returns its step count, fails in the same place.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

try:
    import equinox
except (ImportError, AttributeError, TypeError) as error:
    print("the equinox of this date cannot be imported:", error)
    sys.exit(77)


def line_total(price: Any, count: Any) -> Any:
    price, count = equinox.error_if((price, count), count < 0, "a negative count")
    return price * count


counts = jnp.array([4, 0, 7])
by_price = jax.grad(lambda prices: jax.vmap(line_total)(prices, counts).sum())
np.testing.assert_array_equal(by_price(jnp.array([1.5, 9.0, 2.0])), [4, 0, 7])
