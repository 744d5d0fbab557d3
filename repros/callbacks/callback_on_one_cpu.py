# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A numpy-only callback deadlocks on a single CPU"
# related = ["https://github.com/jax-ml/jax/issues/24255"]
# standing = "reproduced"
# cause = "jax"
# family = "callback deadlocks"
# tags = ["callback", "thread-pool"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.35..0.11.1", outcome = "hang", kind = "deadlock", rate = 0.15 }]
#
# [[tool.jaxrepro.signs]]
# diagnosis = "callback-reads"
# says = "A callback is waiting for the value of a JAX array, which cannot arrive while the callback holds its thread."
# kinds = ["deadlock", "waiting"]
# in_callback = true
# innermost = ['^(_value|_?item|__(array|buffer|bool|int|float|str|repr|format)__) |\b(np|numpy|onp)\.(as)?array\(']
# not_native = ["Semaphore::Acquire"]
# ///
"""With one CPU, a callback that only reads its argument with numpy can wait forever.

XLA sizes its thread pool by the CPUs that it may use. It seems that a large argument is copied
for the callback by a task on that pool, whose only thread is running the callback; we have not
confirmed that. We know of no report of this hang. Whether a call hangs varies between processes.
Before 0.8.0 nearly every run hangs. The stated rate is that of 0.11.1, where 6 runs of 40 did.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
import jax
import jax.numpy as jnp
import numpy as np


def add_one(matrix: jax.Array) -> object:
    return np.asarray(matrix) + 1


def through_the_host(matrix: jax.Array) -> jax.Array:
    waves = jnp.sin(matrix @ matrix)
    return jax.pure_callback(add_one, jax.ShapeDtypeStruct(waves.shape, waves.dtype), waves)


step = jax.jit(through_the_host)
for side in range(200, 330, 13):
    for _ in range(3):
        result = step(np.ones((side, side), np.float32))
        np.testing.assert_allclose(result, np.sin(side) + 1, atol=1e-4)
