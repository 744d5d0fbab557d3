# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Calling JAX from over 512 frames deep leaks the callers' locals"
# url = "https://github.com/jax-ml/jax/issues/30930"
# fix = "https://github.com/jax-ml/jax/commit/a56a38ba8922bdf3bc890671e220cf195b168b0a"
# standing = "reproduced"
# cause = "jax"
# tags = ["leak"]
# needs = ["linux"]
# costs = [{ jax = "0.6.2..0.7.0", kind = "memory", metric = "resident_mb", ratio = 1.7, control = "0.7.1" }]
# ///
"""Each round holds 64 MB in a local variable while it traces a deeply nested model.

jaxlib records a traceback for each traced operation, and stops after 512 frames. When it stopped
there, it kept its reference to the next frame. That frame, its callers and all their locals
could then never be freed, not even by the garbage collector. The recursion here stands for
nested modules and transformations, each of which adds several frames.
"""

import gc
import os
from pathlib import Path
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import numpy as np


def model(x: Any, depth: int) -> Any:
    return model(x, depth - 1) if depth else x + 1


def experiment() -> None:
    data = np.ones((2**21, 8), np.float32)
    result = jax.jit(lambda x: model(x, 550))(data[0].copy())
    np.testing.assert_array_equal(result, data[0] + 1)


for _ in range(6):
    experiment()
gc.collect()

pages = int(Path("/proc/self/statm").read_text().split()[1])
print(f"METRIC resident_mb={pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.0f}")
