# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "Conjugate gradients on a sparse Poisson matrix"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Finite elements and graph methods iterate a sparse product, which is a gather and a scatter,
with a few dot products between. scipy's copy of the matrix checks the residual.
"""

import jax
import numpy as np
import scipy.sparse
from _workload import Workload, normal
from jax.experimental.sparse import BCOO
from jax.scipy.sparse.linalg import cg

workload = Workload()
SIDE = workload.size(64, 1024)


def solve(entries: jax.Array, places: jax.Array, load: jax.Array) -> jax.Array:
    matrix = BCOO((entries, places), shape=(SIDE**2, SIDE**2))
    return cg(lambda vector: matrix @ vector, load, tol=1e-5, maxiter=500)[0]


line = scipy.sparse.diags([-1.0, 2.01, -1.0], [-1, 0, 1], (SIDE, SIDE))
poisson = scipy.sparse.kronsum(line, line).astype(np.float32).tocoo()
load, places = normal(np.random.default_rng(0), SIDE**2), np.stack([poisson.row, poisson.col], 1)
solution = np.asarray(workload.measure(solve, poisson.data, places, load))
assert np.linalg.norm(poisson @ solution - load) < 1e-3 * np.linalg.norm(load)
