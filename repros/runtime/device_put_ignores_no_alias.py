# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "device_put with may_alias=False still shares a numpy buffer"
# url = "https://github.com/jax-ml/jax/issues/37830"
# related = ["https://github.com/jax-ml/jax/pull/38086"]
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.34.."
# otherwise = "jax.device_put has no may_alias yet"
# operations = ["device_put"]
# tags = ["aliasing"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.34..", outcome = "fail" }]
#
# [tool.jaxrepro.configs.own_copy]
# role = "workaround"
# about = "numpy copies the buffer first"
# paste = "jax.device_put(batch.copy())"
# args = ["own_copy"]
# ///
"""A loader reuses one staging buffer, and asks device_put for a copy of each batch.

may_alias=False promises a copy, but the path for numpy arrays drops the request. On the CPU an
aligned buffer is then shared, and every batch shows what was loaded last. The report also objects
to sharing by default, which this script does not test.
"""

import inspect
import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np

if "may_alias" not in inspect.signature(jax.device_put).parameters:
    print("needs the may_alias argument of jax.device_put")
    sys.exit(77)

pool = np.zeros(4096 + 64, np.uint8)
start = -pool.ctypes.data % 64  # only an aligned buffer can be shared
staging = pool[start : start + 4096].view(np.int32)
batches = []
for number in range(3):
    staging.fill(number)
    source = staging.copy() if "own_copy" in sys.argv else staging
    batches.append(jax.device_put(source, jax.devices()[0], may_alias=False).block_until_ready())
np.testing.assert_array_equal([np.asarray(batch).max() for batch in batches], [0, 1, 2])
