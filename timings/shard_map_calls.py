# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "shard_map from one thread and from two"
# metrics = ["compile_s", "one_thread_s", "two_threads_s"]
# env = { JAX_PLATFORMS = "cpu", XLA_FLAGS = "--xla_force_host_platform_device_count=8" }
#
# [tool.jaxrepro.metric_names]
# one_thread_s = "Call time from one thread"
# two_threads_s = "Call time from two threads"
# ///
"""Seconds per call, for the same calls on two disjoint meshes made in turn and at once."""

from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from _measure import once, steady, warm_compiler
from jax.sharding import Mesh, NamedSharding, PartitionSpec

try:
    from jax import shard_map
except ImportError:
    from jax.experimental.shard_map import shard_map

CALLS = 50
rows = PartitionSpec("x")
meshes = [Mesh(devices, ("x",)) for devices in np.array(jax.devices()).reshape(2, 4)]
steps = [jax.jit(shard_map(lambda a: a + a, mesh=m, in_specs=rows, out_specs=rows)) for m in meshes]
inputs = [jax.device_put(np.ones((64, 64), np.float32), NamedSharding(m, rows)) for m in meshes]


def calls_on(mesh: int) -> None:
    for _ in range(CALLS):
        steps[mesh](inputs[mesh]).block_until_ready()


warm_compiler()
once("compile_s", lambda: steps[0](inputs[0]).block_until_ready())
steady("one_thread_s", lambda: list(map(calls_on, (0, 1))), per=2 * CALLS)
with ThreadPoolExecutor(2) as pool:
    steady("two_threads_s", lambda: list(pool.map(calls_on, (0, 1))), per=2 * CALLS)
np.testing.assert_array_equal(steps[1](inputs[1]), 2)
