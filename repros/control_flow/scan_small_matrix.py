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
# releases = "0.9.0..0.11.0,0.11.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A gyroscope's turns are chained into an attitude, which is pulled back to a rotation each step.

That is four tiny products per step. The thunk runtime of 0.4.33 dispatches each on its own, which
costs more than computing it.
"""

import os
import time
import timeit

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
STEPS = 60_000


@jax.jit
def track(turns: jax.Array) -> tuple[jax.Array, jax.Array]:
    def turn(attitude: jax.Array, rotation: jax.Array) -> tuple[jax.Array, jax.Array]:
        attitude = rotation @ attitude
        attitude = 1.5 * attitude - 0.5 * attitude @ (attitude.T @ attitude)
        return attitude, attitude @ jnp.array([0.0, 0.0, -9.81])

    attitude, gravity = jax.lax.scan(turn, jnp.eye(3), turns)
    return attitude, gravity


angle = 2 * np.pi / STEPS
about_x = [[1, 0, 0], [0, np.cos(angle), -np.sin(angle)], [0, np.sin(angle), np.cos(angle)]]
turns = jax.device_put(np.tile(about_x, (STEPS, 1, 1)))
attitude, gravity = track(turns)
np.testing.assert_allclose(attitude, np.eye(3), atol=1e-9)  # one whole turn
np.testing.assert_allclose(gravity[STEPS // 2 - 1], [0, 0, 9.81], atol=1e-8)
seconds = timeit.repeat(
    lambda: jax.block_until_ready(track(turns)), timer=time.process_time, number=1, repeat=3
)
print(f"METRIC scan_cpu_s={min(seconds)}")
