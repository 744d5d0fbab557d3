# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A constant while_loop with an unused inner loop segfaults the compiler"
# url = "https://github.com/jax-ml/jax/issues/33348"
# related = ["https://github.com/eclipse-qrisp/Qrisp/issues/309"]
# standing = "reproduced"
# cause = "jax"
# tags = ["while_loop"]
# expect = [{ jax = "0.4.29..0.8.0", outcome = "crash", kind = "SIGSEGV" }]
# ///
"""The body of a while_loop runs a fori_loop, drops its result and returns a constant.

The crash comes before any XLA pass, while the module is converted from MLIR to HLO:
XlaBuilder::While asks for the shape of a loop computation that is not there. Our guess is that
simplifying the module left a loop in a form that the converter cannot build. Upgrading cures it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def clear(digits: Any) -> Any:
    lax.fori_loop(0, 4, lambda _, carry: carry, 0)
    return jnp.zeros_like(digits)


def clear_until_zero() -> Any:
    zero = jnp.array([0, 0, 0])
    return lax.while_loop(lambda digits: (digits != zero).any(), clear, zero)


np.testing.assert_array_equal(jax.jit(clear_until_zero)(), [0, 0, 0])
