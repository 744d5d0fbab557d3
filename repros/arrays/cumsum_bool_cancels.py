# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "cumsum with dtype=bool lets opposite values cancel"
# url = "https://github.com/jax-ml/jax/issues/37991"
# fix = "https://github.com/jax-ml/jax/pull/38039"
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.27.."
# otherwise = "this release has no boolean cumsum"
# family = "boolean cumulative sums"
# operations = ["cumsum"]
# tags = ["numpy-api"]
# expect = [{ jax = "0.4.27..0.10.1", outcome = "fail" }]
# ///
"""numpy turns each value into a boolean, then accumulates. JAX adds first, so 3 and -3 cancel.

The test for a boolean dtype that fixed cumsum_bool_fractions knew np.bool_, but not Python's bool.
"""

import sys

import jax.numpy as jnp
import numpy as np

values = np.array([0, 3, -3, 0, 1], np.int32)
try:
    seen_any = jnp.cumsum(values, dtype=bool)
except TypeError as error:
    print(f"this release has no boolean cumsum: {error}")
    sys.exit(77)
np.testing.assert_array_equal(seen_any, np.cumsum(values, dtype=bool))
