# /// script
# dependencies = ["jax", "numpy", "scipy", "numpyro"]
#
# [tool.jaxrepro]
# title = "The mean of a Gompertz distribution trips JAX's own leak checker"
# url = "https://github.com/jax-ml/jax/issues/26972"
# fix = "https://github.com/jax-ml/jax/commit/b441b2b7a5003924957e9a781fc4b6838455f776"
# standing = "reproduced"
# cause = "jax"
# operations = ["expi|exp1|expn"]
# common_error = true
# tags = ["numpyro", "special-functions", "tracer-leak"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# expect = [{ jax = "..0.5.2", outcome = "error", kind = "Exception" }]
# ///
"""Life expectancy under a Gompertz law is computed with the leak checker on, as in a test suite.

numpyro's formula calls JAX's expi, and that calls expn. expn bound a traced argument into the
branches that it gave to piecewise, which are static arguments of a jit and so stay in its cache.
The checker rightly reports a leaked tracer, in a program that keeps none.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np

try:
    import numpyro.distributions as dist
except (ImportError, AttributeError) as error:
    print("the numpyro of this date cannot be imported:", error)
    sys.exit(77)

FRAILTY, AGEING = 0.01, 0.06

with jax.checking_leaks():
    expectancy = dist.Gompertz(jnp.float32(FRAILTY), jnp.float32(AGEING)).mean

STEP = 0.01
ages = np.arange(STEP / 2, 150, STEP)
surviving = np.exp(-FRAILTY * np.expm1(AGEING * ages))
np.testing.assert_allclose(expectancy, surviving.sum() * STEP, rtol=1e-3)
