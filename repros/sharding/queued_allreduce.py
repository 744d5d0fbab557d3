# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Hundreds of queued all-reduce steps deadlock on host devices"
# standing = "reproduced"
# cause = "jax"
# tags = ["collectives", "thread-pool"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "..0.11.2", outcome = "hang", kind = "deadlock", rate = 0.97 }]
#
# [tool.jaxrepro.configs.block_each_step]
# about = "wait for each step before the next"
# paste = "jax.block_until_ready(state)  # last in each step"
# role = "workaround"
# args = ["--block"]
# releases = "..0.11.2"
# otherwise = "not needed, or of no use, on this release"
#
# [[tool.jaxrepro.signs]]
# diagnosis = "collective"
# only_matches = true
# says = "host devices wait in a collective while the queue of steps is full"
# native = ["Semaphore::Acquire", "InProcess.*Communicator::"]
# ///
"""A sharded step with an all-reduce is dispatched in a loop, with nothing waiting in between.

All eight devices must meet in each all-reduce. It seems that later steps take the threads that
the last participants of an earlier one need; we have not confirmed that. We know of no report.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=8"
os.environ.setdefault("PJRT_NPROC", "2")  # the size of XLA's thread pool
import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

by_row = NamedSharding(Mesh(np.array(jax.devices()), ("rows",)), PartitionSpec("rows"))
step = jax.jit(lambda state: jnp.tanh(state @ (state.T @ state)), out_shardings=by_row)
state = jax.device_put(np.ones((512, 128), np.float32), by_row)
for _ in range(300):
    state = step(state)
    if "--block" in sys.argv:
        state.block_until_ready()
np.testing.assert_allclose(state, 1, rtol=1e-5)
