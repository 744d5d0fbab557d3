# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "A Lennard-Jones crystal with a neighbour list"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Particle codes and graph networks gather by a list of pairs, and the gradient scatters back.
Wrong forces would break the conservation of energy and momentum, which numpy checks.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal
from scipy.spatial import cKDTree

workload = Workload()
SIDE, STEPS, TIME_STEP, SPACING = workload.size(8, 48), 30, 0.005, 1.1
BOX = SIDE * SPACING


def potential(xp: Any, positions: Any, pairs: Any) -> Any:
    apart = positions[pairs[:, 0]] - positions[pairs[:, 1]]
    inverse = ((apart - BOX * xp.round(apart / BOX)) ** 2).sum(-1) ** -3
    return 4 * (inverse * (inverse - 1)).sum()


def simulate(positions: jax.Array, velocities: jax.Array, pairs: jax.Array) -> Any:
    slope = jax.grad(lambda places: potential(jnp, places, pairs))

    def leapfrog(_: int, state: Any) -> Any:
        midway = state[0] + TIME_STEP / 2 * state[1]
        velocities = state[1] - TIME_STEP * slope(midway)
        return midway + TIME_STEP / 2 * velocities, velocities

    return jax.lax.fori_loop(0, STEPS, leapfrog, (positions, velocities))


lattice = np.float32(np.indices((SIDE,) * 3).reshape(3, -1).T * SPACING)
pairs = np.int32(cKDTree(lattice, boxsize=BOX).query_pairs(2.0, output_type="ndarray"))
start = lattice, normal(np.random.default_rng(0), *lattice.shape) / 2
end = workload.measure(simulate, *start, pairs)
stored, moving = zip(
    *(
        (potential(np, np.float64(x), pairs), (np.float64(v) ** 2).sum() / 2)
        for x, v in (start, end)
    )
)
exchanged = moving[0] - moving[1]
assert exchanged > moving[0] / 10, moving
np.testing.assert_allclose(stored[1] - stored[0], exchanged, rtol=0.01)
np.testing.assert_allclose(np.asarray(end[1]).mean(0), start[1].mean(0), atol=1e-4)
