# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A debug.callback that compares its arguments deadlocks"
# url = "https://github.com/jax-ml/jax/issues/25861"
# related = ["https://github.com/jax-ml/jax/issues/24255"]
# standing = "reproduced"
# cause = "jax"
# family = "callback deadlocks"
# tags = ["founding", "callback", "async-dispatch"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.33..0.5.0", outcome = "hang", kind = "deadlock" }]
#
# [tool.jaxrepro.configs.asarray]
# role = "workaround"
# about = "np.asarray on the callback's arguments"
# paste = "step, last = np.asarray(step), np.asarray(last)  # first in the callback"
# args = ["--asarray"]
#
# [tool.jaxrepro.configs.block]
# role = "workaround"
# about = "block_until_ready before using the result"
# paste = "result.block_until_ready()  # before the result is used"
# args = ["--block"]
#
# [tool.jaxrepro.configs.sync_dispatch]
# role = "workaround"
# about = "asynchronous dispatch off"
# options = { jax_cpu_enable_async_dispatch = false }
# ///
"""A host callback dispatches a JAX computation, and waits behind the one that called it.

The callback's arguments are jax arrays, so `==` is a computation. The CPU client allows only so
many in flight, and the main thread has filled every place with work that waits for the loop.
The loop waits for the callback, and the callback for a place.

Up to 0.4.26 a callback gets numpy arrays, so the comparison dispatches nothing.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

PIECES, SIDE, STEPS = 40, 64, 25


def report(step: jax.Array, last: jax.Array) -> None:
    if "--asarray" in sys.argv:
        step, last = np.asarray(step), np.asarray(last)
    if step == last:
        print("last step")


def count_up(piece: jax.Array) -> jax.Array:
    def body(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        step, values = state
        jax.debug.callback(report, step + 1, STEPS)
        return step + 1, values + 1

    return jax.lax.while_loop(lambda state: state[1].max() < STEPS, body, (0, piece))[1]


start = jnp.zeros((PIECES, SIDE, SIDE))
jax.block_until_ready(sum(list(start)))  # compiled now, so the main thread always gets ahead
result = jax.vmap(count_up)(start)
if "--block" in sys.argv:
    result.block_until_ready()
total = sum(list(result))
np.testing.assert_array_equal(total, PIECES * STEPS)
