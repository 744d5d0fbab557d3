# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "equinox.error_if on an array on two devices hangs instead of raising"
# url = "https://github.com/patrick-kidger/equinox/issues/1232"
# standing = "reproduced"
# cause = "jax"
# operations = ["error_if"]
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
"""A thermostat checks its setting with equinox.error_if. On two devices, a bad one hangs it.

The check raises from a pure_callback. That runs on the first device only, and an all-reduce then
hands its result to the others. The exception ends the first device's program before the all-reduce,
and nothing tells the second, which waits there. Recent releases abort the process after a minute.
"""

import os
import sys
import unittest

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import equinox
import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


class Thermostat(equinox.Module):
    setting: jax.Array

    def heating(self, rooms: jax.Array) -> jax.Array:
        setting = equinox.error_if(self.setting, self.setting > 30, "set too hot")
        wanted: jax.Array = setting - rooms
        return wanted


house = Mesh(np.array(jax.devices()[: 1 if "--one-device" in sys.argv else 2]), ("floor",))
rooms = jax.device_put(np.array([18.0, 19, 21, 17]), NamedSharding(house, PartitionSpec("floor")))
thermostat = jax.device_put(Thermostat(np.float32(85)), NamedSharding(house, PartitionSpec()))

# The exception's type depends on both libraries' releases.
with unittest.TestCase().assertRaisesRegex((RuntimeError, ValueError), "set too hot"):
    jax.block_until_ready(thermostat.heating(rooms))
