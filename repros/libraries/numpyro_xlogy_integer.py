# /// script
# dependencies = ["jax", "numpy", "scipy", "numpyro"]
#
# [tool.jaxrepro]
# title = "xlogy cannot be differentiated when its first argument is an integer"
# url = "https://github.com/pyro-ppl/numpyro/issues/1876"
# related = ["https://github.com/pyro-ppl/numpyro/pull/2176", "https://github.com/jax-ml/jax/issues/16000"]
# standing = "reproduced"
# cause = "jax"
# operations = ["xlogy"]
# tags = ["numpyro", "special-functions", "autodiff"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# expect = [{ jax = "0.4.34..0.6.2,0.7.1..0.9.2,0.10.1..", outcome = "error", kind = "TypeError" }]
# ///
"""A reservoir's level has the prior Kumaraswamy(3, 2), with whole numbers. Its score is wanted.

The log density hands the exponents to JAX's xlogy and xlog1py, which accept integers. Since 0.4.34
a custom_jvp rule gets a float0 tangent for an integer argument. That was meant, but JAX's own rules
for these two were not adapted: they multiply the tangent, which is a TypeError. It was reported of
Bernoulli, and numpyro has since cast the counts of its discrete distributions to floats.
"""

import sys

import jax
import numpy as np

try:
    import numpyro.distributions as dist
except (ImportError, AttributeError) as error:
    print("the numpyro of this date cannot be imported:", error)
    sys.exit(77)

LEVEL = 0.5
score = jax.grad(dist.Kumaraswamy(3, 2).log_prob)(LEVEL)
# The density is 6 * x**2 * (1 - x**3).
np.testing.assert_allclose(score, 2 / LEVEL - 3 * LEVEL**2 / (1 - LEVEL**3), rtol=1e-4)
