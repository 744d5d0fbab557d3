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
"""Each new customer of a restaurant joins the table of a randomly chosen earlier one.

A step reads one entry of the seating and writes another, which should happen in place. On 0.7.1
the time grows with the size of the array, as if every step copied it, so a loop that fills an
array becomes quadratic.
"""

import os
import time
import timeit

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

FIRST_TABLES, CUSTOMERS, SEATS = 10, 4000, 400_000


@jax.jit
def seat_everyone(seating: jax.Array, key: jax.Array) -> jax.Array:
    def arrive(customer: jax.Array, seating: jax.Array) -> jax.Array:
        friend = jax.random.randint(jax.random.fold_in(key, customer), (), 0, customer)
        return seating.at[customer].set(seating[friend])

    full: jax.Array = jax.lax.fori_loop(FIRST_TABLES, CUSTOMERS, arrive, seating)
    return full


key = jax.random.PRNGKey(0)
seating = jnp.asarray(np.pad(np.arange(1, FIRST_TABLES + 1), (0, SEATS - FIRST_TABLES)))
assert np.count_nonzero(np.asarray(seat_everyone(seating, key))) == CUSTOMERS
seconds = timeit.repeat(
    lambda: seat_everyone(seating, key).block_until_ready(),
    timer=time.process_time,
    number=1,
    repeat=2,
)
print(f"METRIC loop_cpu_s={min(seconds)}")
