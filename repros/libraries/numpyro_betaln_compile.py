# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "The gradient of a negative binomial likelihood got slow to compile"
# standing = "reproduced"
# cause = "jax"
# tags = ["numpyro", "special-functions", "compile-time"]
# operations = ["betaln"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.12.1..", kind = "slowdown", metric = "compile_cpu_s", ratio = 4, control = "0.12.0.1" }]
#
# [tool.jaxrepro.configs.numpyro]
# through = "numpyro"
# packages = ["numpyro"]
# args = ["--numpyro"]
# releases = "..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "the numpyro of this date cannot be imported"
# costs = [{ jax = "0.12.1..", kind = "slowdown", metric = "compile_cpu_s", ratio = 4, control = "0.12.0.1" }]
# ///
"""Daily counts of support calls get a negative binomial likelihood, whose gradient is compiled.

The log density calls betaln once, as numpyro's does. 0.12.1 rewrote betaln for accuracy, as some
hundreds of elementwise operations that cover every range of its arguments, with no derivative rule
of its own. So all of them are differentiated and compiled, for any model that has such a
likelihood. We know of no report.
"""

import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import betaln

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

CALLS = np.array([0, 4, 1, 9, 2, 2, 14, 3], np.float32)
MEAN, DISPERSION = 4.0, 2.0


def log_likelihood(dispersion: Any, calls: Any) -> Any:
    if THROUGH_NUMPYRO:
        return dist.NegativeBinomial2(MEAN, dispersion).log_prob(calls).sum()
    orderings = -betaln(dispersion, calls + 1) - jnp.log(dispersion + calls)
    chance = MEAN / (MEAN + dispersion)
    return jnp.sum(orderings + dispersion * jnp.log1p(-chance) + calls * jnp.log(chance))


jax.jit(lambda x: x + 1)(CALLS)  # The compiler's own start is not timed.
start = time.process_time()
score = jax.jit(jax.grad(log_likelihood)).lower(DISPERSION, CALLS).compile()
seconds = time.process_time() - start

total = MEAN + DISPERSION
by_hand = sum(
    np.sum(1 / (DISPERSION + np.arange(n))) + np.log(DISPERSION / total) + (MEAN - n) / total
    for n in CALLS
)
np.testing.assert_allclose(score(DISPERSION, CALLS), by_hand, atol=1e-3)
print(f"METRIC compile_cpu_s={seconds}")
