# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "random.binomial never returns for a probability of -0.0"
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.21.."
# otherwise = "this release has no random.binomial"
# operations = ["binomial"]
# tags = ["random"]
# timeout = 8
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.21..", outcome = "hang", kind = "busy" }]
#
# [tool.jaxrepro.configs.absolute]
# role = "workaround"
# about = "abs() of the probability"
# paste = "jax.random.binomial(key, n, jnp.abs(p))"
# args = ["--abs"]
# releases = "0.4.21.."
# otherwise = "nothing to work around here"
# ///
"""-expm1(x), the accurate way to write 1 - exp(x), is -0.0 at zero, and binomial loops on that.

The sampler adds up waiting times log(u) / log1p(-p) until they exceed the count. For p = 0.0 the
first is +inf. For p = -0.0, which passes the test for a negative p, each is -inf, and the loop's
int32 counter never reaches its limit, the largest float. abs(p) cures it. We know of no report.
"""

import sys

import jax
import numpy as np

if not hasattr(jax.random, "binomial"):
    print("this release has no random.binomial")
    sys.exit(77)

log_survival = np.array([0.0, -np.inf], np.float32)
risk = -np.expm1(log_survival)
if "--abs" in sys.argv:
    risk = np.abs(risk)
np.testing.assert_array_equal(jax.random.binomial(jax.random.PRNGKey(0), 10, risk), [0, 10])
