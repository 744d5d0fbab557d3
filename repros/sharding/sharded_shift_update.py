# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Shifting the rows of a sharded array brings in a row from elsewhere"
# url = "https://github.com/jax-ml/jax/issues/18434"
# standing = "reproduced"
# cause = "jax"
# operations = ["scatter", "Mesh|make_mesh|NamedSharding|PositionalSharding"]
# tags = ["spmd"]
# expect = [{ jax = "..0.11.2", outcome = "fail" }]
# ///
"""A history, split by rows over two devices, drops its oldest entry and takes a new one.

Under jit, the row at the seam between the shards is wrong. Our guess is that the partitioner
exchanges the wrong halo for a slice that does not divide evenly.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def record(history: jax.Array, reading: jax.Array) -> jax.Array:
    older = history.at[:11].set(history[1:])
    return older.at[11].set(reading)


by_time = NamedSharding(Mesh(np.array(jax.devices()), ("time",)), PartitionSpec("time"))
readings = np.arange(13 * 3, dtype=np.float32).reshape(13, 3)
latest = jax.jit(record)(jax.device_put(readings[:12], by_time), jnp.asarray(readings[12]))
np.testing.assert_array_equal(latest, readings[1:])
