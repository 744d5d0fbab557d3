# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A jitted product of constant int4 arrays kills the process"
# url = "https://github.com/jax-ml/jax/issues/17689"
# standing = "reproduced"
# cause = "jax"
# tags = ["int4"]
# expect = [{ jax = "..0.4.19", outcome = "crash", kind = ["SIGABRT", "SIGSEGV"] }]
# ///
"""XLA mishandles the four-bit constants while it compiles, and fails a check or segfaults.

The report saw garbage in the failed check, which points to corrupted memory. Later releases
compute the product, or refuse it with an exception; both are healthy.
"""

import jax
import jax.numpy as jnp
import numpy as np


def product() -> jax.Array:
    return jnp.ones((4, 16, 4), jnp.int4) @ jnp.ones((4, 32), jnp.int4)


try:
    result = np.asarray(jax.jit(product)())
except (RuntimeError, TypeError) as refusal:
    print("refused:", refusal)
else:
    np.testing.assert_array_equal(result.astype(np.int8), 4)
