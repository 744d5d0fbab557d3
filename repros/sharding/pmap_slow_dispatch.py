# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Each call of a pmapped function builds a new jit wrapper in Python"
# fix = "https://github.com/jax-ml/jax/commit/280f6b4e11ebe659dfeb1de0cac370f0ef3de9f7"
# related = ["https://github.com/jax-ml/jax/commit/cf7631317bf3cb496d950caccd675e4a5e8e4495"]
# standing = "reproduced"
# cause = "jax"
# operations = ["pmap"]
# tags = ["pmap", "dispatch"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.8.0..0.9.0.1", kind = "slowdown", metric = "calls_cpu_s", ratio = 3, control = "0.9.1" }]
#
# [tool.jaxrepro.configs.old_pmap]
# about = "the pmap from before 0.8.0"
# role = "workaround"
# options = { jax_pmap_shmap_merge = false }
# releases = "0.8.0..0.9.0.1"
# otherwise = "nothing to work around here"
# ///
"""In 0.8.0 pmap became a jit of a shard_map, and lost its C++ dispatch path.

Nothing is compiled again, but every call works out its axes and shardings in Python and wraps
the function in jit anew. The two linked commits cache most of that, which leaves a call a few
times dearer than it was. Switching back to the old pmap cures it, where that is still possible.
We know of no report.
"""

import os
import time

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = (
    os.environ.get("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
)

import jax
import numpy as np

CALLS = 200
step = jax.pmap(lambda x: x + 1)
state = step(step(np.zeros((2, 8), np.float32))).block_until_ready()

times = []
for _ in range(3):
    start = time.process_time()
    for _ in range(CALLS):
        state = step(state).block_until_ready()
    times.append(time.process_time() - start)

np.testing.assert_array_equal(state, np.full((2, 8), 2 + 3 * CALLS))
print(f"METRIC calls_cpu_s={min(times):.6f}")
