# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Pallas's TPU interpreter hangs when one device reads out of bounds"
# fix = "https://github.com/jax-ml/jax/commit/3aa5aa759c7c75290f6c1d8c849a301b386bcdb7"
# standing = "reproduced"
# cause = "jax"
# releases = "0.6.2..0.9.1,0.10.0.."
# otherwise = "this release's TPU interpreter cannot be imported"
# operations = ["pallas_call"]
# tags = ["pallas", "shard_map", "callback"]
# expect = [{ jax = "0.6.2..0.10.1", outcome = "hang", kind = "deadlock" }]
# ///
"""The TPU interpreter finds an out-of-bounds read on one device, and hangs instead of reporting it.

It simulates each device with Python callbacks, and the devices meet at a threading.Barrier when the
kernel ends. The one that raised never gets there, so the other waits for ever. The fix passes the
failure on to the other devices. We know of no report apart from that commit.
"""

import os
import re
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PJRT_NPROC"] = "8"  # the callbacks need spare threads
os.environ["XLA_FLAGS"] = (
    os.environ.get("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
)
import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

try:
    from jax import shard_map
    from jax.experimental import pallas
    from jax.experimental.pallas.tpu import InterpretParams
except ImportError as error:
    print("the TPU interpreter cannot be imported:", error)
    sys.exit(77)


def pick_row(table: Any, row: Any) -> None:
    row[...] = table[jax.lax.axis_index("x")]  # a global index into a shard of one row


kernel = pallas.pallas_call(
    pick_row, out_shape=jax.ShapeDtypeStruct((128,), np.float32), interpret=InterpretParams()
)
mesh, rows = Mesh(np.array(jax.devices()), ("x",)), PartitionSpec("x")
pick = jax.jit(shard_map(kernel, mesh=mesh, in_specs=rows, out_specs=rows, check_vma=False))

complaint = ""
try:
    pick(np.ones((2, 128), np.float32)).block_until_ready()
except jax.errors.JaxRuntimeError as error:
    complaint = str(error)
# Which device's error surfaces depends on the order of threads.
assert re.search("Out-of-bounds read|BrokenBarrierError", complaint), complaint
