# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "cumsum with a boolean dtype takes fractions for False"
# fix = "https://github.com/jax-ml/jax/pull/23873"
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.27.."
# otherwise = "this release has no boolean cumsum"
# family = "boolean cumulative sums"
# operations = ["cumsum"]
# tags = ["numpy-api"]
# expect = [{ jax = "0.4.27..0.4.33", outcome = "fail" }]
# ///
"""JAX casts the values to integers, where numpy compares them with zero, so 0.5 counts as False.

We know of no report; the changelog of 0.4.34 lists the fix.
"""

import sys

import jax.numpy as jnp
import numpy as np

values = np.array([0, 0.5, 0.25, 0, 1], np.float32)
try:
    seen_any = jnp.cumsum(values, dtype=np.bool_)
except TypeError as error:
    print(f"this release has no boolean cumsum: {error}")
    sys.exit(77)
np.testing.assert_array_equal(seen_any, np.cumsum(values, dtype=bool))
