# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A while loop and a scan with tiny bodies"
# metrics = ["while_compile_s", "while_s", "scan_compile_s", "scan_s"]
# url = "https://github.com/jax-ml/jax/issues/25190"
# timeout = 240  # the scan takes several seconds a call on 0.11.1
# env = { JAX_PLATFORMS = "cpu" }
#
# [tool.jaxrepro.metric_names]
# while_compile_s = "The while loop's compile time"
# while_s = "The while loop's run time"
# scan_compile_s = "The scan's compile time"
# scan_s = "The scan's run time"
# ///
"""Loops whose time is the runtime's cost per step, as in the callback and pmap scenarios."""

import jax
import jax.numpy as jnp
import numpy as np
from _measure import once, steady, warm_compiler

STEPS = 100_000
Pair = tuple[jax.Array, jax.Array]


def find_largest(table: jax.Array) -> jax.Array:
    def look(state: Pair) -> Pair:
        return state[0] + 1, jnp.maximum(state[1], table[state[0]])

    return jax.lax.while_loop(lambda state: state[1] < STEPS - 1, look, (0, 0))[1]


def running_checksum(table: jax.Array) -> jax.Array:
    return jax.lax.scan(lambda total, entry: (total ^ entry, total), 0, table)[1]


warm_compiler()
numbers = np.arange(STEPS, dtype=np.int32)
table, loop, scan = jax.device_put(numbers), jax.jit(find_largest), jax.jit(running_checksum)
once("while_compile_s", lambda: loop.lower(table).compile())
steady("while_s", lambda: loop(table).block_until_ready())
once("scan_compile_s", lambda: scan.lower(table).compile())
steady("scan_s", lambda: scan(table).block_until_ready())
assert loop(table) == STEPS - 1
np.testing.assert_array_equal(np.asarray(scan(table))[1:], np.bitwise_xor.accumulate(numbers)[:-1])
