# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A pure_callback that runs a jitted function deadlocks"
# url = "https://github.com/jax-ml/jax/issues/24255"
# standing = "reproduced"
# cause = "jax"
# family = "callback deadlocks"
# tags = ["callback", "thread-pool"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.33..0.11.2", outcome = "hang", kind = "deadlock" }]
#
# [tool.jaxrepro.configs.block_each_step]
# about = "wait for each step before the next"
# paste = "jax.block_until_ready(result)  # last in each step"
# role = "workaround"
# args = ["--block"]
# releases = "0.4.33..0.11.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A callback starts a computation of its own and waits for it, while more steps are queued.

The callback holds a thread of the pool that its own computation needs, and the queued steps take
the others. Dispatching programs with callbacks synchronously (0.5.1) did not end it when their
inputs are still being computed. Blocking on each step does.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault("PJRT_NPROC", "2")  # the size of XLA's thread pool
import jax
import jax.numpy as jnp
import numpy as np

square = jax.jit(lambda matrix: matrix @ matrix)


def square_on_host(matrix: jax.Array) -> object:
    return np.asarray(square(matrix))


def fourth_power(matrix: jax.Array) -> jax.Array:
    like = jax.ShapeDtypeStruct(matrix.shape, matrix.dtype)
    return jax.pure_callback(square_on_host, like, matrix @ matrix)


step = jax.jit(fourth_power)
powers = []
for _ in range(60):
    powers.append(step(2 * jnp.eye(300)))
    if "--block" in sys.argv:
        powers[-1].block_until_ready()
for power in powers:
    assert np.array_equal(power, 16 * np.eye(300))
