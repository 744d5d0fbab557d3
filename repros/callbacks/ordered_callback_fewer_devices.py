# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An ordered io_callback aborts when it moves from a mesh to one device"
# url = "https://github.com/jax-ml/jax/issues/25671"
# fix = "https://github.com/jax-ml/jax/commit/f2f552c1086b44ac8d4b8be01554cc0d0f01bfbe"
# standing = "reproduced"
# cause = "jax"
# tags = ["callback", "shard_map"]
# expect = [{ jax = "0.4.27..0.4.38", outcome = "crash", kind = "SIGABRT" }]
# ///
"""An ordered callback runs under shard_map, and then again in a plain jit.

A token carries the order from one call to the next. The first call leaves it on two devices and
the second wants it on one, so JAX copies it through the host like an array. A token has no layout:
"Check failed: on_device_shape().has_layout()". The fix waits for the old token and makes a new one.
"""

import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import jax
import numpy as np
from jax.experimental import io_callback
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map  # type: ignore[no-redef,unused-ignore]

sizes: list[int] = []


def logged_double(x: Any) -> Any:
    io_callback(lambda block: sizes.append(block.size), None, x, ordered=True)
    return 2 * x


mesh = Mesh(np.array(jax.devices()[:2]), ("rows",))
x = np.arange(4, dtype=np.float32)
on_mesh = jax.jit(shard_map(logged_double, mesh=mesh, in_specs=P("rows"), out_specs=P("rows")))
try:
    doubled = on_mesh(x)
except (ValueError, NotImplementedError, AssertionError) as refusal:  # old releases assert
    print("needs ordered callbacks under shard_map:", refusal)
    sys.exit(77)
np.testing.assert_array_equal(doubled, 2 * x)
np.testing.assert_array_equal(jax.jit(logged_double)(x), 2 * x)
jax.effects_barrier()
assert sizes == [2, 2, 4], sizes
