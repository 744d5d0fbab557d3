# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "lax.top_k aborts in a shard_map over part of the mesh"
# standing = "reproduced"
# cause = "jax"
# tags = ["shard_map"]
# expect = [{ jax = "0.4.25..0.6.2", outcome = "crash", kind = "SIGABRT" }]
# ///
"""shard_map takes over one axis of a 2x2 mesh, and picks the two largest of each row.

The SPMD partitioner tries to move an array between a partly manual sharding and one that is not,
and fails the check "target.IsManualSubgroup() == sharding().IsManualSubgroup()". Our guess is that
it has no rule for top-k in such a region, and falls back on replicating the operand everywhere.
Upgrading cures it. We know of no report.
"""

import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=4"
import jax
import numpy as np
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

options: dict[str, Any]
if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
    options = {"axis_names": {"data"}, "check_vma": False}
else:
    from jax.experimental.shard_map import shard_map  # type: ignore[no-redef,unused-ignore]

    options = {"auto": frozenset({"model"}), "check_rep": False}


def best_two(scores: Any) -> Any:
    return jax.lax.top_k(scores, 2)[0]


mesh = Mesh(np.array(jax.devices()[:4]).reshape(2, 2), ("data", "model"))
mapped = shard_map(best_two, mesh=mesh, in_specs=P("data"), out_specs=P("data"), **options)
scores = np.arange(16, dtype=np.float32).reshape(4, 4)
try:
    best = jax.jit(mapped)(scores)
except NotImplementedError as refusal:
    print("needs shard_map over part of a mesh:", refusal)
    sys.exit(77)
np.testing.assert_array_equal(best, scores[:, [3, 2]])
