# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "With debug_infs, any quantile of a normal distribution raises"
# url = "https://github.com/jax-ml/jax/pull/29330"
# fix = "https://github.com/jax-ml/jax/commit/2281455a4937f8fd95094a5db849833602eb6982"
# standing = "reproduced"
# cause = "jax"
# operations = ["ndtri"]
# tags = ["numpyro", "special-functions", "debugging"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "..0.6.1", outcome = "error", kind = "FloatingPointError" }]
#
# [tool.jaxrepro.configs.numpyro]
# through = "numpyro"
# packages = ["numpyro"]
# args = ["--numpyro"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# expect = [{ jax = "..0.6.1", outcome = "error", kind = "FloatingPointError" }]
# ///
"""A forecast's 80% interval is computed while JAX is asked to stop at the first infinity.

Nothing here is infinite. But ndtri, which numpyro's Normal.icdf calls too, filled an array with
infinities in case a probability was 0 or 1. The check took that array for a result, and raised
FloatingPointError whatever the input.
"""

import sys
from statistics import NormalDist

import jax
import numpy as np
from jax.scipy.special import ndtri

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

MEAN, SPREAD, ENDS = 18.0, 2.5, (0.1, 0.9)

with jax.debug_infs(True):
    if THROUGH_NUMPYRO:
        interval = dist.Normal(MEAN, SPREAD).icdf(np.array(ENDS, np.float32))
    else:
        interval = MEAN + SPREAD * ndtri(np.array(ENDS, np.float32))

np.testing.assert_allclose(interval, [NormalDist(MEAN, SPREAD).inv_cdf(p) for p in ENDS], rtol=1e-5)
