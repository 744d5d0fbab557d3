# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "gammaincc gives a negative probability for a Poisson rate of a million"
# standing = "reproduced"
# cause = "jax"
# tags = ["numpyro", "special-functions"]
# operations = ["gammaincc"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "all", outcome = "fail" }]
#
# [tool.jaxrepro.configs.numpyro]
# through = "numpyro"
# packages = ["numpyro"]
# args = ["--numpyro"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# expect = [{ jax = "..0.6.2,0.7.1..0.9.2,0.10.1..", outcome = "fail" }]
#
# [tool.jaxrepro.configs.float64]
# role = "workaround"
# about = "64-bit floats"
# options = { jax_enable_x64 = true }
# ///
"""A server expects millions of requests a day. How likely is it to get no more than it expects?

About a half. It is one call of gammaincc, as in numpyro's Poisson.cdf, with arguments that float32
holds exactly. That scales its series by exp(a * log(x) - x - lgamma(a)), whose terms are over ten
million and cancel to about six. Their rounding errors multiply the result, which leaves the range
from 0 to 1. SciPy has an expansion for large a near x; JAX has none. We know of no report.
"""

import sys

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaincc

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

expected = jnp.array([1e6, 2e6, 4e6, 1e7])
if THROUGH_NUMPYRO:
    chance = dist.Poisson(expected).cdf(expected)
else:
    chance = gammaincc(expected + 1, expected)
np.testing.assert_allclose(chance, 0.5, atol=0.05)
