# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "cumsum along a sharded axis gives wrong sums"
# url = "https://github.com/jax-ml/jax/issues/21403"
# standing = "reproduced"
# cause = "jax"
# operations = ["cumsum", "Mesh|make_mesh|NamedSharding|PositionalSharding"]
# tags = ["spmd"]
# expect = [{ jax = "..0.4.28", outcome = "fail" }]
# ///
"""On the CPU, cumsum is a tree of slices and concatenations, and XLA partitions some wrongly."""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=4"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

split = NamedSharding(Mesh(np.array(jax.devices()), ("parts",)), PartitionSpec("parts"))
for length in (8, 64):
    counts = np.arange(length, dtype=np.int32)
    sums = jax.jit(jnp.cumsum)(jax.device_put(counts, split))
    np.testing.assert_array_equal(sums, np.cumsum(counts))
