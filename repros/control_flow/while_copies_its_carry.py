# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A loop that writes one entry per step copies its whole array"
# url = "https://github.com/jax-ml/jax/issues/31284"
# related = ["https://github.com/jax-ml/jax/issues/31282"]
# standing = "reproduced"
# cause = "jax"
# operations = ["while"]
# tags = ["in-place"]
# costs = [{ jax = "0.7.1", kind = "slowdown", metric = "loop_cpu_s", ratio = 15, control = "0.7.0" }]
# ///
"""Each step reads an entry at a random index, and writes it to another one.

That should happen in place. On 0.7.1 the time grows with the size of the array, as if every step
copied it, so a loop that fills an array becomes quadratic.
"""

import os
import time
import timeit

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

STEPS, SIZE = 4000, 400_000


def copy_entry(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
    step, entries = state
    source = jax.random.randint(jax.random.PRNGKey(step), (), 0, 3)
    return step + 1, entries.at[step].set(entries[source])


fill = jax.jit(
    lambda entries: jax.lax.while_loop(lambda state: state[0] < STEPS, copy_entry, (0, entries))[1]
)
entries = jnp.asarray((np.arange(SIZE) < 3).astype(np.float32))
assert np.asarray(fill(entries)).sum() == STEPS
seconds = timeit.repeat(
    lambda: jax.block_until_ready(fill(entries)), timer=time.process_time, number=1, repeat=2
)
print(f"METRIC loop_cpu_s={min(seconds)}")
