# /// script
# dependencies = ["jax", "numpy", "brax", "mujoco<4.1"]  # brax reads geom_solmix, gone in 4.1
#
# [tool.jaxrepro]
# title = "Stepping a batch of brax environments"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# releases = "0.4.24..0.4.26,0.4.29.."
# otherwise = "the brax of that day has no wheels for Python 3.12, or does not fit that day's mujoco"
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Rigid-body physics is hundreds of small vector operations for each step, under vmap and scan.
With no push, each pole must fall the way it leans, and its mirror image the other way.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload
from brax import envs

workload = Workload()
CARTS, STEPS = workload.size(32, 8192), 15
body = envs.get_environment("inverted_pendulum", backend="generalized")


def fall(angle: jax.Array) -> jax.Array:
    def step(state: Any, _: None) -> Any:
        state = body.pipeline_step(state, jnp.zeros(1))
        return state, state.q[1]

    leaning = body.pipeline_init(jnp.array([0, angle]), jnp.zeros(2))
    return jax.lax.scan(step, leaning, None, STEPS)[1]


leans = np.linspace(-0.1, 0.1, CARTS, dtype=np.float32)
angles = np.asarray(workload.measure(jax.vmap(fall), leans))
growth = angles[[0, -1]] / leans[[0, -1], None]
assert (np.diff(growth) > 0).all() and (abs(growth[:, -1] - 9) < 2).all(), growth
np.testing.assert_allclose(angles, -angles[::-1], atol=0.05)  # the model's pole is a little askew
