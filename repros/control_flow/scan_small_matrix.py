# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A scan that carries a 3 by 3 float64 matrix got slow"
# url = "https://github.com/jax-ml/jax/issues/36799"
# standing = "reproduced"
# cause = "jax"
# family = "small loops on the thunk runtime"
# operations = ["while", "dot_general"]
# tags = ["thunks"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.4.33..0.11.2", kind = "slowdown", metric = "scan_cpu_s", ratio = 3, control = "0.4.31" }]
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
# releases = "0.9.0..0.11.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A filter updates a small covariance with a few tiny products per step.

The thunk runtime of 0.4.33 dispatches each product on its own, which costs more than computing it.
"""

import os
import time
import timeit

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
STEPS = 20_000
random = np.random.default_rng(0)
moves = 0.2 * random.normal(size=(STEPS, 3, 3))
lefts, rights = 0.1 * random.normal(size=(2, STEPS, 3))


def update(covariance: jax.Array, step: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
    move, left, right = step
    scale = jnp.sqrt(5 - left @ covariance @ left)
    half = covariance @ move.T
    gain = (right - left @ half) / scale
    return move @ half + jnp.outer(gain, gain), gain


run_filter = jax.jit(lambda steps: jax.lax.scan(update, jnp.zeros((3, 3)), steps))
steps = jax.device_put((moves, lefts, rights))
covariance, gains = map(np.asarray, run_filter(steps))
np.testing.assert_allclose(gains[0], rights[0] / np.sqrt(5))
np.testing.assert_allclose(covariance, covariance.T, atol=1e-12, equal_nan=False)
seconds = timeit.repeat(
    lambda: jax.block_until_ready(run_filter(steps)), timer=time.process_time, number=1, repeat=3
)
print(f"METRIC scan_cpu_s={min(seconds)}")
