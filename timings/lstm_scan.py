# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An LSTM's gradient through time, under scan"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Recurrent models and filters are long scans with small bodies, so the runtime's cost for each
step and the saving of residuals count as much as the arithmetic. numpy checks loss and gradient.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal, weights

workload = Workload()
STEPS, BATCH, HIDDEN = workload.size(128, 256), workload.size(8, 64), workload.size(48, 512)


def cell(xp: Any, kernel: Any, state: Any, signal: Any) -> Any:
    memory, hidden = state
    gates = xp.concatenate([signal, hidden], axis=-1) @ kernel
    keep, admit, emit = xp.split(1 / (1 + xp.exp(-gates[:, HIDDEN:])), 3, axis=-1)
    memory = keep * memory + admit * xp.tanh(gates[:, :HIDDEN])
    hidden = emit * xp.tanh(memory)
    return (memory, hidden), ((hidden[:, :8] - signal) ** 2).mean()


def loss_of(kernel: jax.Array, signals: jax.Array) -> jax.Array:
    rest = (jnp.zeros((BATCH, HIDDEN)),) * 2
    return jax.lax.scan(lambda *both: cell(jnp, kernel, *both), rest, signals)[1].mean()


def loss_in_numpy(kernel: Any) -> float:
    state, total = (np.zeros((BATCH, HIDDEN)),) * 2, 0.0
    for signal in signals:
        state, error = cell(np, kernel, state, signal)
        total += error
    return total / STEPS


rng = np.random.default_rng(0)
kernel, signals = weights(rng, 8 + HIDDEN, 4 * HIDDEN), normal(rng, STEPS, BATCH, 8)
loss, gradient = map(np.asarray, workload.measure(jax.value_and_grad(loss_of), kernel, signals))
above, below = (loss_in_numpy(kernel + sign * 0.01 * np.float64(gradient)) for sign in (1, -1))
np.testing.assert_allclose(loss, (above + below) / 2, rtol=1e-3)
np.testing.assert_allclose((gradient**2).sum(), (above - below) / 0.02, rtol=1e-2)
