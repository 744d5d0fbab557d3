# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "equinox.filter_closure_convert loses a traced value that is closed over"
# url = "https://github.com/jax-ml/jax/issues/21116"
# fix = "https://github.com/jax-ml/jax/commit/96f888bcfeb623551703e6fca630db92fbe92ce5"
# related = ["https://github.com/patrick-kidger/optimistix/issues/57"]
# standing = "reproduced"
# cause = "jax"
# tags = ["equinox", "vmap", "make_jaxpr"]
# expect = [{ jax = "0.4.27", outcome = "error", kind = "ValueError" }]
# ///
"""A tariff closes over each customer's price, and is turned into a pytree under vmap.

equinox finds what a function closes over in the consts of jax.make_jaxpr. For one release,
make_jaxpr went through jit's tracing, which makes a closed-over tracer an extra input of the jaxpr
and leaves it out of the consts. Nothing handed that value to the caller, so the jaxpr could not be
evaluated, and a ValueError about lengths follows. optimistix and diffrax convert the user's
functions in this way. JAX took the change back two days later.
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


def bill(price: Any, hours: Any) -> Any:
    tariff = equinox.filter_closure_convert(lambda used: 5 + price * used.sum(), hours)
    return tariff(hours)


bills = jax.vmap(bill, in_axes=(0, None))(jnp.array([2.0, 0.5, 3.0]), jnp.array([1.0, 4.0, 3.0]))
np.testing.assert_array_equal(bills, [21, 9, 29])
