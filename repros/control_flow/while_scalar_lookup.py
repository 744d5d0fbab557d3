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
# costs = [{ jax = "0.4.33..0.5.2", kind = "slowdown", metric = "loop_cpu_s", ratio = 4, control = "0.4.31" }]
#
# [tool.jaxrepro.configs.old_runtime]
# about = "the runtime from before thunks"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_use_thunk_runtime=false" }
# releases = "0.4.33..0.5.2"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A linked list is followed to its end, to count its nodes: one lookup and one addition a step.

The thunk runtime of 0.4.33 runs each operation of a loop body as a task of its own. With a body
this small, scheduling them is nearly all of the time. The runtime before it compiled the whole
loop into one function.
"""

import os
import time
import timeit
from typing import NamedTuple

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

NODES, END = 1_000_000, -1


class Cursor(NamedTuple):
    node: jax.Array
    visited: jax.Array


@jax.jit
def length(successors: jax.Array) -> jax.Array:
    return jax.lax.while_loop(
        lambda cursor: cursor.node != END,
        lambda cursor: Cursor(successors[cursor.node], cursor.visited + 1),
        Cursor(jnp.int32(0), jnp.int32(0)),
    ).visited


successors = jnp.asarray(np.append(np.arange(1, NODES), END).astype(np.int32))
assert int(length(successors)) == NODES
seconds = timeit.repeat(
    lambda: length(successors).block_until_ready(), timer=time.process_time, number=1, repeat=3
)
print(f"METRIC loop_cpu_s={min(seconds)}")
