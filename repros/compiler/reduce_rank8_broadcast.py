# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A weighted sum over one axis of a rank-8 array segfaults"
# url = "https://github.com/jax-ml/jax/issues/39257"
# standing = "reproduced"
# cause = "jax"
# family = "YNNPACK fusions"
# tags = ["ynnpack"]
# needs = ["x86_64"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.2..0.11.0", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.no_ynn]
# about = "no YNNPACK fusions"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type=" }
# releases = "0.10.2..0.11.0"
# otherwise = "not needed, or of no use, on this release"
# ///
"""Sales of rank 8 are weighted by a price for each region, month and product, and added up.

The prices are broadcast along five axes, and the product's axis is summed. YNNPACK's kernel for
the fusion crashes while it merges the dimensions of a transpose. The report saw a hang instead on
some processors, and nothing wrong on Arm.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

PRICED_BY, CUSTOMER_TRAITS = (7, 12, 5), (4, 6, 5, 7, 8)


@jax.jit
def revenue(prices: jax.Array, sales: jax.Array) -> jax.Array:
    for_every_customer = jnp.expand_dims(prices, tuple(range(prices.ndim, sales.ndim)))
    return jnp.sum(for_every_customer * sales, axis=prices.ndim - 1)


random = np.random.default_rng(0)
prices = random.integers(1, 20, PRICED_BY).astype(np.float32)
sales = random.integers(0, 4, PRICED_BY + CUSTOMER_TRAITS).astype(np.float32)
np.testing.assert_array_equal(revenue(prices, sales), np.einsum("rmp,rmp...->rm...", prices, sales))
