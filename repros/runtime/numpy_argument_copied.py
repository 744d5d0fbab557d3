# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A large numpy argument is copied on every call of a jitted function"
# url = "https://github.com/openxla/xla/issues/18611"
# standing = "reproduced"
# cause = "jax"
# tags = ["transfer"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.4.35..", kind = "slowdown", metric = "calls_cpu_s", ratio = 30, control = "0.4.34" }]
#
# [tool.jaxrepro.configs.aligned]
# about = "the array starts on a 64-byte boundary"
# paste = "raw = np.empty(size + 64, np.uint8); table = raw[-raw.ctypes.data % 64 :][:size].view(np.float32)"
# role = "workaround"
# args = ["--aligned"]
# releases = "0.4.35.."
# otherwise = "nothing to work around here"
# ///
"""Reading one row of a 16 MB numpy table in a jitted function copies the whole table.

The CPU client uses host memory in place only if it is aligned well enough, and XLA commit
7db61fe792 raised that bar from 16 bytes to 64. glibc's malloc gives a large numpy array an
address 16 bytes into a page, which now falls short. The script picks that offset itself, so as
not to depend on the allocator. Aligning the array cures it. The report is of model inference
that the same commit slowed.
"""

import os
import sys
import time

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import numpy as np

SIZE = 16 * 2**20
raw = np.empty(SIZE + 128, np.uint8)
offset = -raw.ctypes.data % 64 + (0 if "--aligned" in sys.argv else 16)
table = raw[offset : offset + SIZE].view(np.float32).reshape(-1, 64)
table[:] = np.arange(len(table))[:, None]

row = jax.jit(lambda table, i: table[i])
np.testing.assert_array_equal(row(table, 7), table[7])

times = []
for _ in range(3):
    start = time.process_time()
    for i in range(20):
        row(table, i).block_until_ready()
    times.append(time.process_time() - start)
print(f"METRIC calls_cpu_s={min(times):.6f}")
