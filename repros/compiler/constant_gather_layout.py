# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Constant folding scrambles a vmapped lookup in a closed-over table"
# url = "https://github.com/jax-ml/jax/issues/33479"
# standing = "reproduced"
# cause = "jax"
# operations = ["gather"]
# tags = ["miscompile", "vmap"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.5.3..0.8.1", outcome = "fail" }]
#
# [tool.jaxrepro.configs.no_folding]
# role = "workaround"
# about = "no constant folding"
# env = { XLA_FLAGS = "--xla_disable_hlo_passes=constant_folding" }
# releases = "0.5.3..0.8.1"
# otherwise = "nothing to work around here"
# ///
"""Picking columns from a constant table and adding to them gives the right numbers, out of order.

The function has no arguments, so XLA works it out while compiling. The result looks like
column-major data read as row-major, so our guess is that the evaluator's elementwise add ignores
the layout of the gather's result. Turning constant folding off cures it.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np

table = np.arange(15, dtype=np.int32).reshape(3, 5)
columns = np.array([4, 0, 2, 1], np.int32)


def lookup() -> jax.Array:
    return jax.vmap(lambda row: row[columns])(jnp.asarray(table)) + 100


np.testing.assert_array_equal(jax.jit(lookup)(), table[:, columns] + 100)
