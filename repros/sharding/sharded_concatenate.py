# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "concatenate multiplies arrays that are sharded over part of a mesh"
# url = "https://github.com/jax-ml/jax/issues/24576"
# related = ["https://github.com/jax-ml/jax/issues/19106"]
# standing = "reproduced"
# cause = "jax"
# operations = ["concatenate", "Mesh|make_mesh|NamedSharding|PositionalSharding"]
# tags = ["spmd"]
# expect = [{ jax = "..0.4.38", outcome = "fail" }]
# ///
"""A day's readings are appended to a log. Both are split by time, and copied for each reader.

Each value of the concatenation comes out multiplied by the number of copies, as if they had been
added up. It takes a mesh axis that the arrays are not split over.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=6"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

READERS = 3
by_time = NamedSharding(
    Mesh(np.reshape(jax.devices(), (READERS, -1)), ("reader", "time")), PartitionSpec("time")
)


def readings(first_hour: int, hours: int) -> jax.Array:
    degrees = np.arange(first_hour, first_hour + hours, dtype=np.float32)
    return jax.make_array_from_callback(degrees.shape, by_time, degrees.__getitem__)


log = jnp.concatenate((readings(0, 48), readings(48, 24)))
np.testing.assert_array_equal(log, np.arange(72))
