# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A scan over an array aborts in a shard_map over part of the mesh"
# url = "https://github.com/jax-ml/jax/issues/23019"
# standing = "reproduced"
# cause = "jax"
# tags = ["shard_map", "spmd"]
# timeout = 15
# expect = [
#     { jax = "0.4.24..0.4.28", outcome = "hang", kind = "compile" },
#     { jax = "..0.4.23,0.4.29..0.5.0", outcome = "crash", kind = "SIGABRT" },
# ]
# ///
"""Each reservoir is filled day by day, in a shard_map that leaves one mesh axis to the compiler.

The scan's slices of its input are partly manual and partly automatic, which XLA's older partitioner
cannot reconcile: it fails a check. From 0.4.24 to 0.4.28 the compile does not end instead.
"""

import os
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=6"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec

if hasattr(jax, "shard_map"):
    shard_map: Any = jax.shard_map
    partly: dict[str, Any] = {"axis_names": {"valley"}, "check_vma": False}
else:
    from jax.experimental.shard_map import shard_map  # type: ignore[no-redef,unused-ignore]

    partly = {"auto": frozenset({"spare"}), "check_rep": False}

CAPACITY = 10


def levels(rain: jax.Array) -> jax.Array:
    def one_day(level: jax.Array, inflow: jax.Array) -> tuple[jax.Array, jax.Array]:
        level = jnp.minimum(level + inflow, CAPACITY)
        return level, level

    return jax.lax.scan(one_day, jnp.zeros(rain.shape[1]), rain)[1]


mesh, by_valley = (
    Mesh(np.reshape(jax.devices(), (3, 2)), ("valley", "spare")),
    PartitionSpec(None, "valley"),
)
rain = np.arange(30, dtype=np.float32).reshape(5, 6) % 7
fill = jax.jit(shard_map(levels, mesh=mesh, in_specs=by_valley, out_specs=by_valley, **partly))
np.testing.assert_array_equal(fill(rain), np.minimum(rain.cumsum(axis=0), CAPACITY))
