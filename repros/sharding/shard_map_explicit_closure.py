# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "shard_map aborts on a closed-over array of an explicit mesh"
# url = "https://github.com/jax-ml/jax/issues/29162"
# fix = "https://github.com/jax-ml/jax/commit/8625207fc6"
# standing = "reproduced"
# cause = "jax"
# tags = ["shard_map"]
# expect = [{ jax = "0.6.0..0.6.1", outcome = "crash", kind = "SIGABRT" }]
# ///
"""The mapped function closes over an array that lives on a mesh with explicit axes.

The program that JAX emits for it fails a check in XLA. The fix refuses such a closure with an
exception, which is healthy here. Passing the array as an argument avoids both.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import jax
import numpy as np
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

set_mesh = getattr(jax, "set_mesh", None) or getattr(jax.sharding, "set_mesh", None)
if set_mesh is None or not hasattr(jax.sharding, "AxisType"):
    print("needs meshes with explicit axes")
    sys.exit(77)
if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map  # type: ignore[no-redef,unused-ignore]

mesh = jax.make_mesh((2,), ("rows",), axis_types=(jax.sharding.AxisType.Explicit,))
set_mesh(mesh)
rows = jax.device_put(np.ones((4, 3), np.float32), NamedSharding(mesh, P("rows", None)))
scale = jax.device_put(np.ones(3, np.float32), NamedSharding(mesh, P()))
scaled_sums = shard_map(
    lambda block: (scale * block).sum(-1), mesh=mesh, in_specs=P("rows"), out_specs=P("rows")
)
try:
    sums = np.asarray(scaled_sums(rows))
except Exception as refusal:  # its type differs between releases
    print("refused:", refusal)
else:
    np.testing.assert_array_equal(sums, 3)
