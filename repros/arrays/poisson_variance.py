# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "random.poisson has the wrong variance at rates near ten million"
# related = ["https://github.com/numpy/numpy/issues/31986"]
# standing = "reproduced"
# cause = "jax"
# operations = ["poisson"]
# tags = ["random"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "all", outcome = "fail" }]
#
# [tool.jaxrepro.configs.sum_of_parts]
# role = "workaround"
# about = "each count is the sum of 50 draws at a fiftieth of the rate"
# paste = "jax.random.poisson(key, rates / 50, (50, *shape)).sum(axis=0)"
# args = ["50"]
# releases = "..0.12.0.1"
# otherwise = "the parts meet poisson_negative_count there"
# ///
"""Poisson counts with a mean near 1e7 have a variance that is off by as much as 40%, even with x64.

The sampler casts the rate to float32. Its rejection test then works out a log probability near -9
as a difference of terms near 1.6e8, where float32 values lie 16 apart, so it accepts the wrong
candidates. The size of the error depends on the rate and the release. The counts themselves are
below 2**24 and exact. A sum of draws at smaller rates has the right variance.

We know of no report for JAX. The related one is the same cancellation in numpy, whose float64
holds out until rates of about 1e15.
"""

import sys

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)

COUNT = 5000
rates = np.array([5e6, 1e7, 1.5e7])
parts = int(sys.argv[1]) if len(sys.argv) > 1 else 1

draws = jax.random.poisson(jax.random.PRNGKey(0), rates / parts, (parts, COUNT, len(rates)))
counts = np.asarray(draws).sum(axis=0)
if not np.allclose(counts.mean(axis=0), rates, rtol=1e-4):
    raise RuntimeError("the mean is wrong, which is another bug")
# The sample variance has a relative standard error of sqrt(2 / COUNT), or 2%: allow five.
np.testing.assert_allclose(counts.var(axis=0) / rates, 1, rtol=0.1)
