# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "The gradient of a scan that carries many scalars got slow"
# url = "https://github.com/jax-ml/jax/issues/40150"
# standing = "reproduced"
# cause = "jax"
# family = "small loops on the thunk runtime"
# operations = ["while"]
# tags = ["thunks"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.4.33..0.11.2", kind = "slowdown", metric = "grad_cpu_s", ratio = 8, control = "0.4.31" }]
#
# [tool.jaxrepro.configs.old_runtime]
# about = "the runtime from before thunks"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_use_thunk_runtime=false" }
# releases = "0.4.33..0.6.2"
# otherwise = "not needed, or of no use, on this release"
#
# [tool.jaxrepro.configs.fused_loop]
# about = "compile larger loop bodies as one kernel"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000" }
# releases = "0.9.0..0.11.0,0.11.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A ring of 24 coupled cells is carried through a scan as 24 separate scalars.

The backward loop then has hundreds of tiny operations, and the thunk runtime of 0.4.33 dispatches
each of them on every step.
"""

import os
import time
import timeit

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

CELLS, STEPS = 24, 2000
drive = np.linspace(0, 1, STEPS, dtype=np.float32)


def final_activity(gains: list[jax.Array]) -> jax.Array:
    def relax(cells: list[jax.Array], push: jax.Array) -> tuple[list[jax.Array], None]:
        aims = [gains[i] * jnp.tanh(cells[i - 1] + push) for i in range(CELLS)]
        return [cell + 0.01 * (aim - cell) for cell, aim in zip(cells, aims)], None

    return sum(jax.lax.scan(relax, [jnp.float32(0.1)] * CELLS, drive)[0])


gradient = jax.jit(jax.grad(final_activity))
gains = [jnp.float32(0.5)] * CELLS
slopes = np.array(gradient(gains))
assert slopes[0] > 0
np.testing.assert_allclose(slopes, slopes[0], rtol=1e-4)  # the ring is symmetric
seconds = timeit.repeat(
    lambda: jax.block_until_ready(gradient(gains)), timer=time.process_time, number=1, repeat=3
)
print(f"METRIC grad_cpu_s={min(seconds)}")
