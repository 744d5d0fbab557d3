# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "Beta draws of small concentration have less than half their true gradient"
# related = ["https://github.com/jax-ml/jax/pull/9906", "https://github.com/jax-ml/jax/issues/18129"]
# standing = "reproduced"
# cause = "jax"
# tags = ["slow", "numpyro", "random", "autodiff"]
# operations = ["gamma"]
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
"""A gate is nearly always shut or open: a Beta of tiny concentrations. Its mean is tuned by draws.

random.beta, like the dirichlet that numpyro draws with, works with the logarithms of gamma variates
so that they cannot underflow. But their derivative rule leaves log space, and takes any variate
that then underflows for the smallest float. The draws are right, and the gradient is finite and far
too small. We know of no report of this bias; the related one is of a NaN from the same rule.
"""

import sys
from typing import Any

import jax
import numpy as np

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

OPEN, SHUT, DRAWS = 0.003, 0.003, 40_000


def share_open(concentration: Any) -> Any:
    if THROUGH_NUMPYRO:
        return dist.Beta(concentration, SHUT).sample(jax.random.PRNGKey(5), (DRAWS,)).mean()
    return jax.random.beta(jax.random.PRNGKey(5), concentration, SHUT, (DRAWS,)).mean()


share, slope = jax.jit(jax.value_and_grad(share_open))(OPEN)
if abs(share - 0.5) > 0.02:
    raise RuntimeError("the draws are wrong, which is another bug")
# The mean is a / (a + b). The tolerance is four standard errors.
np.testing.assert_allclose(slope, SHUT / (OPEN + SHUT) ** 2, rtol=0.3)
