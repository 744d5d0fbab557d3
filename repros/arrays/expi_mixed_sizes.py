# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "expi of an array of tiny and ordinary values does not end"
# url = "https://github.com/jax-ml/jax/issues/21760"
# standing = "reproduced"
# cause = "jax"
# operations = ["expi"]
# tags = ["special-functions"]
# timeout = 8
# expect = [{ jax = "..0.11.2", outcome = "hang", kind = "busy" }]
# ///
"""Each value alone returns at once. Together they take longer than anyone waits.

For an array, every branch of the function runs on every element. The likely cause is the
continued fraction meant for large arguments, which barely converges on tiny ones.
"""

import numpy as np
import scipy.special
from jax.scipy.special import expi

points = -np.logspace(-12, 1, 256).astype(np.float32)
np.testing.assert_allclose(expi(points), scipy.special.expi(points), rtol=1e-3)
