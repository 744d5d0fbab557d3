# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Tracing a jitted cond branch keeps its arrays alive"
# fix = "https://github.com/jax-ml/jax/pull/30009"
# standing = "reproduced"
# cause = "jax"
# family = "arrays kept by traced branches"
# operations = ["cond"]
# tags = ["leak", "tracing"]
# needs = ["linux"]
# costs = [{ jax = "..0.4.30,0.7.0", kind = "memory", metric = "resident_mb", ratio = 1.7, control = "0.7.1" }]
# ///
"""Inside a jit, a cond has a jitted branch that closes over a 40 MB array. It is only traced.

A tracing cache keeps the array after the functions are gone. The leak ended in 0.4.31 and came
back in 0.7.0 alone. We know of no report, only of the pull request that fixed it again.
"""

import gc
import resource

import jax
import numpy as np


def trace_once(value: int) -> None:
    large = jax.device_put(np.full(10_000_000, value, np.float32))
    choose = jax.jit(lambda first: jax.lax.cond(first, jax.jit(lambda: large[0]), lambda: large[1]))
    (result,) = jax.make_jaxpr(choose)(True).out_avals
    assert result.shape == ()


for value in range(8):
    trace_once(value)
    gc.collect()
with open("/proc/self/statm") as sizes:
    print(f"METRIC resident_mb={int(sizes.read().split()[1]) * resource.getpagesize() / 2**20}")
