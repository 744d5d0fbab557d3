# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "With 64-bit types, a scan that stacks sharded output fails to compile"
# url = "https://github.com/jax-ml/jax/issues/19691"
# standing = "reproduced"
# cause = "jax"
# tags = ["spmd"]
# expect = [{ jax = "..0.5.3", outcome = "error", kind = "XlaRuntimeError" }]
# ///
"""A running total is taken by a scan over deposits that are split between two devices.

With 64-bit types the loop's counter is an int64. The partitioner compares it with its own 32-bit
offsets, to find the shard that a step writes to, and XLA's verifier rejects the comparison.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

jax.config.update("jax_enable_x64", True)
by_day = NamedSharding(Mesh(np.array(jax.devices()), ("days",)), PartitionSpec("days"))


def balances(deposits: jax.Array) -> jax.Array:
    _, totals = jax.lax.scan(lambda held, paid: (held + paid,) * 2, jnp.zeros(()), deposits)
    return totals


deposits = jax.device_put(np.array([5.0, 1.0, 2.0, 8.0, 3.0, 4.0]), by_day)
totals = jax.jit(balances, out_shardings=by_day)(deposits)
np.testing.assert_array_equal(totals, [5, 6, 8, 16, 19, 23])
