# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "k-means as numpy users write it, with no jit"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Notebooks and analysis scripts call jax.numpy one operation at a time, with indexing and reads
of single values. Dispatch is nearly all of it. The very same code on numpy checks the result.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal

workload = Workload()
POINTS, CLUSTERS = workload.size(600, 600_000), 4


def k_means(xp: Any, points: Any) -> tuple[Any, float]:
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    centres = points[:CLUSTERS]
    for _ in range(4):
        distances = xp.linalg.norm(points[:, None] - centres, axis=-1)
        nearest, spread = distances.argmin(axis=1), float(distances.min(axis=1).mean())
        members = [xp.where(nearest == cluster, 1.0, 0.0) for cluster in range(CLUSTERS)]
        centres = xp.stack([member @ points / member.sum() for member in members])
    return centres, spread


rng = np.random.default_rng(0)
points = np.resize(8 * normal(rng, CLUSTERS, 5), (POINTS, 5)) + normal(rng, POINTS, 5)
on_device = jax.device_put(points)
found = workload.measure_eagerly(lambda: k_means(jnp, on_device))
for ours, numpys in zip(found, k_means(np, points)):
    np.testing.assert_allclose(ours, numpys, atol=5e-3)
