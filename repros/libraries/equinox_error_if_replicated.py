# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "equinox.error_if on an array on two devices hangs instead of raising"
# url = "https://github.com/patrick-kidger/equinox/issues/1232"
# standing = "reproduced"
# cause = "jax"
# tags = ["equinox", "callback", "collective"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.18..", outcome = "hang", kind = "deadlock" }]
#
# [tool.jaxrepro.configs.one_device]
# role = "control"
# about = "the same check on a mesh of one device"
# args = ["--one-device"]
# releases = "..0.4.25,0.4.27.."
# otherwise = "the equinox of this date loses the message of any failed check"
# ///
"""A failed equinox.error_if should raise, but hangs if its input is replicated over a mesh.

The check raises from a pure_callback. That runs on the first device only, and an all-reduce then
hands its result to the others. The exception ends the first device's program before the all-reduce,
and nothing tells the second, which waits there. Recent releases abort the process after a minute.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = (
    os.environ.get("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
)
import equinox
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

devices = jax.devices()[: 1 if "--one-device" in sys.argv else 2]
everywhere = NamedSharding(Mesh(np.array(devices), ("x",)), PartitionSpec())
variance = jax.device_put(np.float32(-1), everywhere)

complaint = ""
try:
    equinox.error_if(variance, variance < 0, "negative variance").block_until_ready()
except (RuntimeError, ValueError) as error:  # the type depends on both libraries' releases
    complaint = str(error)
assert "negative variance" in complaint, complaint
