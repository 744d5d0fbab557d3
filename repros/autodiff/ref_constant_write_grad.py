# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Writing a constant to a Ref breaks the gradient"
# url = "https://github.com/jax-ml/jax/pull/38927"
# fix = "https://github.com/jax-ml/jax/commit/120f0b4132d2fcc686e6c952f10ea6802b6a4a6b"
# related = ["https://github.com/jax-ml/jax/issues/33987", "https://github.com/jax-ml/jax/pull/35217"]
# standing = "reproduced"
# cause = "jax"
# tags = ["refs", "autodiff"]
# releases = "0.7.2.."
# otherwise = "this release has no jax.new_ref"
# expect = [{ jax = "0.8.1..0.10.2", outcome = "error", kind = "AttributeError" }]
# ///
"""A rod's temperatures are kept in a Ref, and one end is held in ice. Its energy is differentiated.

The transpose of a write passes a cotangent back to the value that was written. A constant has
nothing to collect one in, but the rule called the method for that regardless, and failed with an
internal error.
"""

import sys
from typing import Any

import jax
import numpy as np

if not hasattr(jax, "new_ref"):
    print("this release has no jax.new_ref")
    sys.exit(77)


def energy(initial: Any) -> Any:
    rod = jax.new_ref(initial)
    rod[3] = 273.0
    return (rod[...] ** 2).sum() / 2


gradient = jax.grad(energy)(np.array([350, 330, 310, 290], np.float32))
np.testing.assert_array_equal(gradient, [350, 330, 310, 0])
