# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A Gaussian process's marginal likelihood and its gradient"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Kernel methods are a Cholesky factor and triangular solves in float64, which XLA hands to LAPACK
and its threads. numpy checks the value, and the gradient by a finite difference.
"""

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from _workload import Workload

jax.config.update("jax_enable_x64", True)
workload = Workload(threads=True)
POINTS = workload.size(320, 4096)


def covariance(xp: Any, logs: Any, places: Any) -> Any:
    scaled = places / xp.exp(logs[:-1])
    distances = ((scaled[:, None] - scaled[None]) ** 2).sum(-1)
    return xp.exp(-distances / 2) + xp.exp(logs[-1]) * xp.eye(POINTS)


def surprise(logs: jax.Array, places: jax.Array, heights: jax.Array) -> jax.Array:
    factor = jnp.linalg.cholesky(covariance(jnp, logs, places))
    whitened = jax.scipy.linalg.solve_triangular(factor, heights, lower=True)
    return whitened @ whitened / 2 + jnp.log(jnp.diag(factor)).sum()


def surprise_in_numpy(logs: Any) -> float:
    matrix = covariance(np, logs, places)
    return float(heights @ np.linalg.solve(matrix, heights) + np.linalg.slogdet(matrix)[1]) / 2


rng = np.random.default_rng(0)
places, logs = rng.uniform(-3, 3, (POINTS, 3)), np.array([0.0, 0.2, 0.4, -3.0])
heights = np.sin(places).sum(1) + rng.normal(0, 0.1, POINTS)
value, gradient = workload.measure(jax.value_and_grad(surprise), logs, places, heights)
above, below = (surprise_in_numpy(logs + nudge) for nudge in (1e-5, -1e-5))
np.testing.assert_allclose(value, (above + below) / 2, rtol=1e-6)
np.testing.assert_allclose(np.asarray(gradient).sum(), (above - below) / 2e-5, rtol=1e-4)
