# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "equinox.error_if raises another type once the function has succeeded"
# url = "https://github.com/patrick-kidger/equinox/issues/1156"
# related = ["https://github.com/patrick-kidger/equinox/pull/1157"]
# standing = "reproduced"
# cause = "jax"
# operations = ["error_if"]
# tags = ["equinox", "callback", "jit"]
# expect = [{ jax = "0.7.2..", outcome = "fail" }]
# ///
"""A failed check is a JaxRuntimeError on a jitted function's first call, and later a ValueError.

So a handler that works in a test misses the same failure in the middle of a run. The check raises
from a pure_callback. After one good call jit dispatches through its C++ fast path, and our guess
is that this path translates the runtime's error differently. Catch both types to be safe. The
script uses jax.jit, because equinox.filter_jit rewrites the exceptions that it recognises.
"""

import logging
import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp

try:
    import equinox
except (ImportError, AttributeError, TypeError) as error:
    print("the equinox of this date cannot be imported:", error)
    sys.exit(77)

logging.disable(logging.ERROR)  # JAX logs a traceback for each failed callback.


def checked_root(x: jax.Array) -> jax.Array:
    return jnp.sqrt(equinox.error_if(x, x < 0, "negative input"))


def failure_of(function: Any) -> str:
    try:
        function(jnp.float32(-1)).block_until_ready()
    except (RuntimeError, ValueError) as failure:
        if "negative input" not in str(failure):
            raise
        return type(failure).__name__
    raise RuntimeError("the check raised nothing, which is another bug")


# A wrapper of its own keeps this failure out of the cache of the function below.
at_first = failure_of(jax.jit(lambda x: checked_root(x)))
root = jax.jit(checked_root)
root(jnp.float32(9)).block_until_ready()
after_success = failure_of(root)
assert at_first == after_success, f"{at_first}, then {after_success}"
