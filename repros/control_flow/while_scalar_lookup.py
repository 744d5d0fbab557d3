# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A while loop that reads one table entry per step got slow"
# url = "https://github.com/jax-ml/jax/issues/25190"
# standing = "reproduced"
# cause = "jax"
# family = "small loops on the thunk runtime"
# operations = ["while", "dynamic_slice"]
# tags = ["thunks"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.4.33..0.5.2", kind = "slowdown", metric = "loop_cpu_s", ratio = 8, control = "0.4.31" }]
#
# [tool.jaxrepro.configs.old_runtime]
# about = "the runtime from before thunks"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_use_thunk_runtime=false" }
# releases = "0.4.33..0.5.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""The thunk runtime of 0.4.33 runs each operation of a loop body as a task of its own.

With a body this small, scheduling them is nearly all of the time. The runtime before it compiled
the whole loop into one function.
"""

import os
import time
import timeit

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

STEPS = 200_000


def running_maximum(table: jax.Array) -> jax.Array:
    def advance(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        position, highest = state
        return position + 1, jnp.maximum(highest, table[position])

    start = (jnp.int32(0), jnp.int32(0))
    return jax.lax.while_loop(lambda state: state[1] < STEPS - 1, advance, start)[0]


walk = jax.jit(running_maximum)
table = jnp.asarray(np.arange(STEPS, dtype=np.int32))
assert int(walk(table)) == STEPS
seconds = timeit.repeat(
    lambda: jax.block_until_ready(walk(table)), timer=time.process_time, number=1, repeat=3
)
print(f"METRIC loop_cpu_s={min(seconds)}")
