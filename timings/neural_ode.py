# /// script
# dependencies = ["jax", "numpy", "scipy", "diffrax", "equinox"]
#
# [tool.jaxrepro]
# title = "A batch of non-stiff neural ODEs, in diffrax and equinox"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default.expect = [  # these releases broke the diffrax or equinox of their day
#   { jax = "0.4.27", outcome = "error", kind = "ValueError" },
#   { jax = "0.4.36", outcome = "error", kind = "AttributeError" },
# ]
# configs.default.env = { JAX_PLATFORMS = "cpu" }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""An explicit adaptive solver with a network as its vector field, under vmap, as flows and
surrogate models use it. scipy's own solver checks the saved trajectories.
"""

from typing import Any

import diffrax
import equinox
import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal, weights
from scipy.integrate import odeint

workload = Workload()
BATCH, STATE, HIDDEN = workload.size(64, 8192), 8, workload.size(64, 512)
TIMES = np.linspace(0, 4, 9, dtype=np.float32)


class Field(equinox.Module):
    into: Any
    out: Any

    def __call__(self, time: Any, state: jax.Array, _: None) -> jax.Array:
        return 2 * jnp.tanh(state @ self.into) @ self.out - state / 2


def trajectory(field: Field, start: jax.Array) -> jax.Array:
    control, saved = diffrax.PIDController(rtol=1e-5, atol=1e-6), diffrax.SaveAt(ts=TIMES)
    term, solver = diffrax.ODETerm(field), diffrax.Tsit5()
    return diffrax.diffeqsolve(
        term, solver, 0.0, 4.0, 0.05, start, saveat=saved, stepsize_controller=control
    ).ys


jax.config.update("jax_default_matmul_precision", "highest")  # a GPU's default misleads the solver
rng = np.random.default_rng(0)
into, out = weights(rng, STATE, HIDDEN), weights(rng, HIDDEN, STATE)
starts = normal(rng, BATCH, STATE)
paths = np.asarray(workload.measure(jax.vmap(trajectory, (None, 0)), Field(into, out), starts))
for index in (0, BATCH // 2, -1):
    expected = odeint(lambda y, _: 2 * np.tanh(y @ into) @ out - y / 2, starts[index], TIMES)
    np.testing.assert_allclose(paths[index], expected, atol=5e-3)
