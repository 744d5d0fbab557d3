# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A bfloat16 psum aborts in a shard_map over part of the mesh"
# standing = "reproduced"
# cause = "jax"
# releases = "0.6.1.."
# otherwise = "this release has no jax.shard_map"
# tags = ["shard_map", "bfloat16"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.6.1..0.12.1", outcome = "crash", kind = "SIGABRT" }]
#
# [tool.jaxrepro.configs.float32]
# role = "workaround"
# about = "the sum is taken in float32"
# paste = "jax.lax.psum(block.astype(jnp.float32), axis_name)"
# args = ["float32"]
# releases = "0.6.1..0.12.1"
# otherwise = "nothing to work around here"
# ///
"""shard_map takes over one axis of a 2x2 mesh, and sums bfloat16 blocks along it.

XLA's CPU backend widens a bfloat16 all-reduce, and builds the new reducer from the opcode at the
root of the old one. Here that root is a copy, probably what is left of a sharding annotation, and
not the addition: "Invalid binary instruction opcode copy". Summing in float32 avoids the pass.
We know of no report.
"""

import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=4"
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

if not hasattr(jax, "shard_map"):
    print("needs jax.shard_map")
    sys.exit(77)

dtype = jnp.float32 if "float32" in sys.argv else jnp.bfloat16


def total(block: Any) -> Any:
    return jax.lax.psum(block.astype(dtype), "data").astype(jnp.float32)


mesh = Mesh(np.array(jax.devices()[:4]).reshape(2, 2), ("data", "model"))
mapped = jax.shard_map(total, mesh=mesh, in_specs=P("data"), out_specs=P(), axis_names={"data"})
x = np.arange(16, dtype=np.float32).reshape(4, 4)
np.testing.assert_array_equal(jax.jit(mapped)(x), x[:2] + x[2:])
