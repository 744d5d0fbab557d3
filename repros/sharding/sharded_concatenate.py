# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "concatenate doubles arrays that are sharded over half of a mesh"
# url = "https://github.com/jax-ml/jax/issues/24576"
# related = ["https://github.com/jax-ml/jax/issues/19106"]
# standing = "reproduced"
# cause = "jax"
# operations = ["concatenate"]
# tags = ["spmd"]
# expect = [{ jax = "..0.4.38", outcome = "fail" }]
# ///
"""Two arrays are split over one axis of a 4 by 2 mesh, and copied along the other.

Each value of their concatenation comes out twice as large: the copies seem to be added up.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=8"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

mesh = Mesh(np.array(jax.devices()).reshape(4, 2), ("split", "copied"))
sharding = NamedSharding(mesh, PartitionSpec("split"))
parts = [np.arange(4, dtype=np.float32), np.arange(12, dtype=np.float32)]
joined = jnp.concatenate([jax.device_put(part, sharding) for part in parts])
np.testing.assert_array_equal(joined, np.concatenate(parts))
