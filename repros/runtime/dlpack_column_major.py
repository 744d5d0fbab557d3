# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A column-major array imported through DLPack is read as row-major"
# url = "https://github.com/jax-ml/jax/issues/17784"
# standing = "reproduced"
# cause = "jax"
# operations = ["from_dlpack"]
# tags = ["layout"]
# expect = [
#     { jax = "..0.4.26,0.6.1..0.7.1", outcome = "fail" },
#     { jax = "0.4.27..0.5.0,0.7.2", outcome = "error", kind = ["AssertionError", "XlaRuntimeError"] },
# ]
# ///
"""A table in Fortran order is imported through DLPack, and its rows are summed.

The buffer keeps its layout, but the array around it could not say so, and computations read it in
the default order. Some later releases fail an internal assertion on the layout instead. The wrong
sums came back in 0.6.1, and 0.7.2 refuses the import.
"""

import jax.dlpack
import jax.numpy as jnp
import numpy as np

pool = np.zeros(60 + 64, np.uint8)
start = -pool.ctypes.data % 64  # aligned, so that no run makes a copy instead
sales = pool[start : start + 60].view(np.float32).reshape((3, 5), order="F")
sales[:] = [[1], [20], [300]]
# Older releases take a capsule, and newer ones the array itself.
takes_capsule = jax.__version_info__ < (0, 4, 19)
imported = jax.dlpack.from_dlpack(sales.__dlpack__() if takes_capsule else sales)
np.testing.assert_array_equal(jnp.sum(imported, axis=1), [5, 100, 1500])
