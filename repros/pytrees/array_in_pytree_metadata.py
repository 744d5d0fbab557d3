# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An array in a pytree's metadata deadlocks a nested jit's cache"
# url = "https://github.com/jax-ml/jax/issues/28311"
# fix = "https://github.com/jax-ml/jax/commit/cf56c4e3be76f5ab79b92cf6c7c6dd20eecf105e"
# standing = "reproduced"
# cause = "jax"
# tags = ["pytree", "jit-cache"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.31..0.7.2", outcome = "hang", kind = "deadlock" }]
#
# [tool.jaxrepro.configs.python_int]
# role = "workaround"
# about = "a Python int as the metadata"
# paste = "factor = 2  # in the metadata, not jnp.asarray(2)"
# args = ["--python-int"]
# releases = "0.4.31..0.7.2"
# otherwise = "nothing to work around here"
# ///
"""A pytree keeps a scalar jax.Array as metadata, and reaches a jit that is called inside another.

The second time, the inner jit's cache compares the new metadata with the old while it holds its
mutex. Under the outer trace, == on arrays is a jit call of its own, which wants the same mutex.

Arrays are not valid metadata, so an exception is a healthy outcome here. Use a Python int.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


class Scaled:
    def __init__(self, factor: Any, values: Any) -> None:
        self.factor, self.values = factor, values


jax.tree_util.register_pytree_node(
    Scaled, lambda s: ([s.values], s.factor), lambda factor, leaves: Scaled(factor, *leaves)
)
apply = jax.jit(lambda scaled: scaled.factor * scaled.values)


def double(values: Any) -> Any:
    factor = 2 if "--python-int" in sys.argv else jnp.asarray(2)
    return jax.jit(lambda v: apply(Scaled(factor, v)))(values)


ones = np.ones(3, np.float32)
np.testing.assert_array_equal(double(ones), 2 * ones)
try:
    np.testing.assert_array_equal(double(ones), 2 * ones)
except jax.errors.TracerBoolConversionError:
    print("refused: the comparison was traced")
except ValueError as error:
    if "checking equality of metadata" not in str(error):
        raise
    print("refused: the metadata cannot be compared")
