# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "random.poisson returns -1 for some draws from an array of large rates"
# tags = ["random"]
# standing = "reproduced"
# cause = "jax"
# operations = ["poisson"]
# processor = ["avx512"]
# expect = [{ jax = "0.12.1..", outcome = "fail" }]
# ///
"""random.poisson returns -1 for some draws from an array of large rates.

The rejection sampler starts each count at -1, and from 0.12.1 writes only the first candidate that
it accepts. Our guess is that XLA works the test out twice, for the count and for the "accepted"
flag, and that the two round differently at large rates. So the flag is set with no count written.
It shows only where XLA may use AVX-512. We know of no report.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import numpy as np

rates = np.array([1e5, 2e5, 3e5], np.float32)
counts = np.asarray(jax.random.poisson(jax.random.PRNGKey(0), rates, (20_000, len(rates))))
assert counts.min() >= 0, f"{np.sum(counts < 0)} of {counts.size} counts are negative"
np.testing.assert_allclose(counts.mean(axis=0), rates, rtol=1e-4)
