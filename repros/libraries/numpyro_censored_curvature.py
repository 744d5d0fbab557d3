# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "log_ndtr's second derivative has the wrong sign far in the tail"
# url = "https://github.com/jax-ml/jax/issues/25564"
# standing = "reproduced"
# cause = "jax"
# tags = ["numpyro", "special-functions", "autodiff"]
# operations = ["log_ndtr|logcdf|logsf"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "..0.12.0.1", outcome = "fail" }]
#
# [tool.jaxrepro.configs.numpyro]
# through = "numpyro"
# packages = ["numpyro"]
# args = ["--numpyro"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# expect = [{ jax = "..0.6.2,0.7.1..0.9.2,0.10.1..0.12.0.1", outcome = "fail" }]
# ///
"""An assay reads "below the limit", and Newton's method starts from guesses far above that limit.

The likelihood is log_ndtr, or with --numpyro the Normal.log_cdf that calls it. It is concave, and
so far out it is a parabola. log_ndtr has a series for this tail, but its derivative rule subtracts
two nearly equal, huge logarithms and exponentiates what is left. The second derivative is then off
by whole multiples, of either sign, so that a Newton step can go the wrong way.
"""

import sys
from typing import Any

import jax
import numpy as np
from jax.scipy.special import log_ndtr

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

LIMIT, NOISE = 2.0, 0.5
GUESSES = np.array([52, 77, 102, 152], np.float32)


def log_likelihood(concentration: Any) -> Any:
    if THROUGH_NUMPYRO:
        return dist.Normal(concentration, NOISE).log_cdf(LIMIT)
    return log_ndtr((LIMIT - concentration) / NOISE)


curvature = jax.jit(jax.vmap(jax.hessian(log_likelihood)))(GUESSES)
np.testing.assert_allclose(curvature, -1 / NOISE**2, rtol=0.05)
