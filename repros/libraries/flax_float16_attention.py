# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "dot_product_attention in float16 cannot be jitted on the CPU"
# url = "https://github.com/keras-team/keras-hub/pull/2354"
# related = ["https://github.com/jax-ml/jax/commit/d5e5b42de85d65fcdc7ab69f38062e00464cf6d9"]
# standing = "reproduced"
# cause = "jax"
# operations = ["dot_product_attention"]
# tags = ["flax", "attention", "float16"]
#
# [tool.jaxrepro.configs.default]
# releases = "0.4.31.."
# otherwise = "this release has no jax.nn.dot_product_attention"
# expect = [{ jax = "0.5.1..0.12.0.1", outcome = "error", kind = "ValueError" }]
#
# [tool.jaxrepro.configs.flax]
# through = "flax"
# packages = ["flax"]
# args = ["--flax"]
# releases = "0.4.29..0.11.1,0.12.0.."
# otherwise = "the flax of this date has no nnx, or one that cannot be imported"
# expect = [{ jax = "0.6.0..0.11.1,0.12.0..0.12.0.1", outcome = "error", kind = "ValueError" }]
# ///
"""A site with no weather station takes its temperature from the stations that resemble it.

For float16, jax.nn.dot_product_attention asks for the dot algorithm F16_F16_F32, and means to fall
back to the default where a platform lacks it. But the fallback is a try block around tracing, and
the CPU refuses the algorithm only in lowering. Under jit the block has ended by then, so the
ValueError reaches a user who never chose an algorithm. The report met it through Keras. With
--flax it is met through nnx, which hands its attention to that function.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import numpy as np

if "--flax" in sys.argv:
    try:
        from flax.nnx import dot_product_attention
    except (ImportError, AttributeError, TypeError) as error:
        print("the flax.nnx of this date cannot be imported:", error)
        sys.exit(77)
elif hasattr(jax.nn, "dot_product_attention"):
    dot_product_attention = jax.nn.dot_product_attention
else:
    print("this release has no jax.nn.dot_product_attention")
    sys.exit(77)

site = np.array([1, 0, 2, 1], np.float16)
stations = np.array([[1, 0, 1, 1], [0, 2, 0, 0], [1, 1, 2, 0]], np.float16)
readings = np.array([[9, 14, 12, 7], [2, 5, 4, 1], [11, 18, 15, 8]], np.float16)

# The axes are batch, position, head and feature.
estimate = jax.jit(dot_product_attention)(
    site.reshape(1, 1, 1, 4), stations.reshape(1, 3, 1, 4), readings.reshape(1, 3, 1, 4)
)

likeness = np.exp(stations.astype(float) @ site / 2)
np.testing.assert_allclose(estimate.ravel(), likeness @ readings / likeness.sum(), rtol=0.01)
