# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "ppermute over two mesh axes ignores the order they are named in"
# fix = "https://github.com/jax-ml/jax/commit/0c17ff9c866088155e969799766e54925c1ad0dd"
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.25.."
# otherwise = "this release's shard_map cannot check a ppermute over several axes"
# operations = ["ppermute"]
# tags = ["shard_map", "collective"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.25..0.11.0", outcome = "fail" }]
#
# [tool.jaxrepro.configs.mesh_order]
# role = "workaround"
# about = "the axes named in the mesh's order"
# paste = "jax.lax.ppermute(block, mesh.axis_names, pairs)"
# args = ["--mesh-order"]
# releases = "0.4.25..0.11.0"
# otherwise = "nothing to work around here"
# ///
"""A ring shift over the axes ("col", "row") of a ("row", "col") mesh reaches the wrong devices.

Partition specs and axis_index number the devices in the order the axes are named. The lowering of
ppermute sorted each group of devices, and so always used the mesh's order. The fix refuses any
other order with a RuntimeError, which counts as a pass here. We know of no report.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = (
    os.environ.get("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=4"
)

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map as experimental_shard_map

    shard_map = experimental_shard_map

mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("row", "col"))
axes = ("row", "col") if "--mesh-order" in sys.argv else ("col", "row")
spec = PartitionSpec(axes)


def to_next_device(block: jax.Array) -> jax.Array:
    return jax.lax.ppermute(block, axes, [(i, (i + 1) % 4) for i in range(4)])


values = np.array([10, 20, 30, 40], np.int32)
try:
    shifted = jax.jit(shard_map(to_next_device, mesh=mesh, in_specs=spec, out_specs=spec))(values)
except NotImplementedError:
    print("this release's shard_map cannot check a ppermute over several axes")
    sys.exit(77)
except RuntimeError as error:
    if "same order as the axis_names" not in str(error):
        raise
    print("refused:", error)
else:
    np.testing.assert_array_equal(shifted, np.roll(values, 1))
