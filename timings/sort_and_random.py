# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Monte Carlo risk: random draws, a shuffle and sorting"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Simulation and resampling spend their time in the random generator and in sort, neither of which
fuses like arithmetic. The checks hold for any stream of numbers, since releases differ in that.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload

workload = Workload()
PATHS, DAYS = workload.size(16_384, 4_194_304), 16


def simulate(key: jax.Array) -> Any:
    for_returns, for_order = jax.random.split(key)
    totals = jax.random.normal(for_returns, (PATHS, DAYS)).sum(1) / DAYS**0.5
    shuffled = jax.random.permutation(for_order, totals)
    return totals, shuffled, jnp.sort(shuffled), jax.lax.top_k(totals, 64)[0]


totals, shuffled, ranked, best = map(np.asarray, workload.measure(simulate, jax.random.PRNGKey(0)))
np.testing.assert_array_equal(ranked, np.sort(totals))
np.testing.assert_array_equal(best, ranked[:-65:-1])
np.testing.assert_allclose(np.quantile(ranked, [0.025, 0.5, 0.975]), [-1.96, 0, 1.96], atol=0.1)
assert abs(np.corrcoef(totals, shuffled)[0, 1]) < 0.05
