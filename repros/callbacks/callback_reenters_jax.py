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
#
# [[tool.jaxrepro.signs]]
# diagnosis = "callback-dispatches"
# says = "A callback is waiting for a JAX computation that is queued behind it."
# kinds = ["deadlock", "waiting"]
# in_callback = true
# ///
"""Forty kilns are heated under vmap, and a callback says when the last step is reached.

The callback dispatches a JAX computation, and waits behind the one that called it: its arguments
are jax arrays, so `==` is a computation. The CPU client allows only so many in flight, and the
main thread has filled every place with work that waits for the loop. The loop waits for the
callback, and the callback for a place.

Up to 0.4.26 a callback gets numpy arrays, so the comparison dispatches nothing.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

KILNS, SHELF, STEPS = 40, (48, 80), 25


def report(step: jax.Array, last: jax.Array) -> None:
    if "--asarray" in sys.argv:
        step, last = np.asarray(step), np.asarray(last)
    if step == last:
        print("last step")


@jax.vmap
def fire(shelf: jax.Array, steps: jax.Array) -> jax.Array:
    def heat(step: jax.Array, degrees: jax.Array) -> jax.Array:
        jax.debug.callback(report, step, steps)
        return degrees + 2 * step - 1

    fired: jax.Array = jax.lax.fori_loop(1, steps + 1, heat, shelf)
    return fired


def hottest_spots(shelves: jax.Array) -> list[jax.Array]:
    return [jnp.max(shelves[kiln]) for kiln in range(KILNS)]


cold = jnp.zeros((KILNS, *SHELF))
jax.block_until_ready(hottest_spots(cold))  # compiled now, so the main thread always gets ahead
result = fire(cold, jnp.full(KILNS, STEPS))
if "--block" in sys.argv:
    result.block_until_ready()
hottest = hottest_spots(result)
np.testing.assert_array_equal(hottest, STEPS**2)
