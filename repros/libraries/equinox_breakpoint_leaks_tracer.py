# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "With EQX_ON_ERROR=breakpoint, a loop that passes its check leaks a tracer"
# url = "https://github.com/patrick-kidger/optimistix/issues/73"
# related = ["https://github.com/jax-ml/jax/issues/16732"]
# standing = "reproduced"
# cause = "jax"
# operations = ["breakpoint"]
# common_error = true
# tags = ["equinox", "debugger", "tracer", "scan"]
# releases = "0.4.19..0.5.3,0.8.0.."
# otherwise = "the equinox of this date cannot limit the frames, or passes an argument that JAX has removed"
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.19..0.5.3,0.8.0..", outcome = "error", kind = "UnexpectedTracerError" }]
#
# [tool.jaxrepro.configs.one_frame]
# role = "workaround"
# about = "the debugger sees only the innermost frame"
# env = { EQX_ON_ERROR_BREAKPOINT_FRAMES = "1" }
# ///
"""A ledger checks its balance at each entry, with equinox set to open a debugger if that fails.

It never fails. But jax.debug.breakpoint takes in the variables of the frames above it, and some of
those are tracers of the enclosing jit. They become constants of the loop's body, which JAX caches.
When a second jitted function uses the same body, it gets the dead tracers: UnexpectedTracerError.
equinox now offers the debugger one frame by default, to avoid this. The script asks for more.
"""

import os
import sys
from typing import Any

os.environ["EQX_ON_ERROR"] = "breakpoint"
os.environ.setdefault("EQX_ON_ERROR_BREAKPOINT_FRAMES", "100")
import jax
import jax.numpy as jnp
import numpy as np

try:
    import equinox
except (ImportError, AttributeError, TypeError) as error:
    print("the equinox of this date cannot be imported:", error)
    sys.exit(77)


def book(balance: Any, entry: Any) -> Any:
    return equinox.error_if(balance + entry, balance + entry < 0, "overdrawn"), None


@equinox.filter_jit
def closing_balance(entries: Any) -> Any:
    return jax.lax.scan(book, jnp.float32(10), entries)[0]


try:
    np.testing.assert_array_equal(closing_balance(jnp.array([5.0, -2.0])), 13)
except ValueError as error:
    if "vectorized" not in str(error):
        raise
    print("the equinox of this date passes an argument that JAX has removed:", error)
    sys.exit(77)
np.testing.assert_array_equal(closing_balance(jnp.array([1.0, 2.0, -4.0])), 9)
