# /// script
# dependencies = ["jax", "numpy", "scipy", "numpyro"]
#
# [tool.jaxrepro]
# title = "The No-U-Turn sampler on a regression, with numpyro"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default.expect = [  # these releases broke the numpyro of their day
#   { jax = "0.7.0,0.10.0", outcome = "error", kind = "ImportError" },
# ]
# configs.default.env = { JAX_PLATFORMS = "cpu" }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Bayesian inference is nested while loops and conditions around a small gradient: the pattern
that a change of runtime moves most. The posterior is known in closed form, which checks the draws.
"""

from typing import Any

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from _workload import Workload, normal
from numpyro.infer.hmc import hmc
from numpyro.infer.util import log_density

workload = Workload()
ROWS, FEATURES, DRAWS = workload.size(200, 100_000), workload.size(8, 64), 150


def regression(features: jax.Array, targets: jax.Array) -> None:
    slopes = numpyro.sample("slopes", dist.Normal(0, 1).expand([FEATURES]).to_event())
    numpyro.sample("targets", dist.Normal(features @ slopes, 1), obs=targets)


def sample(key: jax.Array, start: jax.Array, *data: jax.Array) -> jax.Array:
    begin, advance = hmc(lambda values: -log_density(regression, data, {}, values)[0], algo="NUTS")
    # A fixed step keeps the work alike on releases that draw other random numbers.
    fixed = {"adapt_step_size": False, "adapt_mass_matrix": False, "step_size": 0.3 / ROWS**0.5}

    def draw(state: Any, _: None) -> Any:
        return advance(state), state.z["slopes"]

    return jax.lax.scan(draw, begin({"slopes": start}, 0, rng_key=key, **fixed), None, DRAWS)[1]


rng = np.random.default_rng(0)
features = normal(rng, ROWS, FEATURES)
targets = features @ normal(rng, FEATURES) + normal(rng, ROWS)
covariance = np.linalg.inv(features.T @ features + np.eye(FEATURES))
mean, spread = covariance @ features.T @ targets, np.diag(covariance) ** 0.5
draws = workload.measure(
    sample, jax.random.PRNGKey(0), np.float32(mean + spread), features, targets
)
standard = (np.asarray(draws) - mean) / spread
assert abs(standard.mean(0)).max() < 0.6, standard.mean(0)
assert 0.8 < standard.std() < 1.2, standard.std()
