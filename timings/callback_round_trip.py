# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "From a computation to Python and back"
# metrics = ["compile_s", "round_trip_s"]
# env = { JAX_PLATFORMS = "cpu" }
# ///
"""A pure_callback in a loop, so that the round trip is timed without the dispatch."""

import jax
import numpy as np
from _measure import once, steady, warm_compiler

TRIPS = 50


def step(_: int, values: jax.Array) -> jax.Array:
    shape = jax.ShapeDtypeStruct(values.shape, values.dtype)
    return jax.pure_callback(lambda array: np.asarray(array) + 1, shape, values)


warm_compiler()
loop = jax.jit(lambda values: jax.lax.fori_loop(0, TRIPS, step, values))
zeros = jax.device_put(np.zeros(4, np.float32))
once("compile_s", lambda: loop.lower(zeros).compile())
steady("round_trip_s", lambda: loop(zeros).block_until_ready(), per=TRIPS)
np.testing.assert_array_equal(loop(zeros), TRIPS)
