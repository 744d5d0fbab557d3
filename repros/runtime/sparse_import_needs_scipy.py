# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "jax.experimental.sparse cannot be imported without scipy, which jax no longer requires"
# operations = ["experimental", "sparse"]
# common_error = true
# tags = ["sparse", "packaging"]
# standing = "reproduced"
# cause = "jax"
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.12.2..", outcome = "error", kind = "ModuleNotFoundError" }]
#
# [tool.jaxrepro.configs.with_scipy]
# role = "workaround"
# about = "install scipy too"
# paste = "import scipy  # after `pip install scipy`, or with scipy in your requirements"
# packages = ["scipy"]
# ///
"""A sparse matrix is multiplied by a vector, where only jax and what it requires are installed.

jax 0.12.2 dropped scipy from its requirements, but jax/experimental/sparse/linalg.py still imports
it at the top. So importing jax.experimental.sparse raises ModuleNotFoundError, and so does
importing a library that uses it, such as numpyro. Installing scipy cures it. We know of no report.
"""

import jax.numpy as jnp
import numpy as np
from jax.experimental import sparse

matrix = sparse.BCOO.fromdense(jnp.array([[0.0, 2.0], [3.0, 0.0]]))
np.testing.assert_array_equal(matrix @ jnp.array([1.0, 10.0]), [20.0, 3.0])
