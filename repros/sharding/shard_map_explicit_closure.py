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
"""Each device takes the tare off its share of the crates. The mapped function closes over the tare.

That array lives on a mesh with explicit axes, and the program that JAX emits for it fails a check
in XLA. The fix refuses such a closure, and earlier releases refuse its mesh; those two exceptions
are healthy here. Passing the array as an argument avoids all three.
"""

import os
import re
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=4"
import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

set_mesh = getattr(jax, "set_mesh", None) or getattr(jax.sharding, "set_mesh", None)
if set_mesh is None or not hasattr(jax.sharding, "AxisType"):
    print("needs meshes with explicit axes")
    sys.exit(77)
if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map  # type: ignore[no-redef,unused-ignore]

docks = jax.make_mesh((4,), ("dock",), axis_types=(jax.sharding.AxisType.Explicit,))
set_mesh(docks)
by_dock = PartitionSpec("dock")


def weigher(tare: jax.Array) -> Any:
    def net(gross: jax.Array) -> jax.Array:
        return gross - tare

    return shard_map(net, mesh=docks, in_specs=by_dock, out_specs=by_dock)


tare = jax.device_put(np.array([2, 5], np.int32), NamedSharding(docks, PartitionSpec()))
gross = np.arange(10, 26, dtype=np.int32).reshape(8, 2)
try:
    weights = weigher(tare)(jax.device_put(gross, NamedSharding(docks, by_dock)))
except (NotImplementedError, ValueError) as refusal:
    assert re.search("Closing over inputs|should match the aval mesh", str(refusal)), refusal
else:
    np.testing.assert_array_equal(weights, gross - [2, 5])
