# /// script
# dependencies = ["jax", "numpy", "equinox"]
#
# [tool.jaxrepro]
# title = "The Hessian of a function that calls equinox.error_if fails"
# url = "https://github.com/jax-ml/jax/issues/31448"
# fix = "https://github.com/jax-ml/jax/pull/31496"
# related = ["https://github.com/patrick-kidger/optimistix/issues/151"]
# standing = "reproduced"
# cause = "jax"
# tags = ["equinox", "custom_jvp", "hessian"]
# expect = [{ jax = "0.7.0..0.7.1", outcome = "error", kind = "ValueError" }]
# ///
"""The stiffness of a spring is the second derivative of its energy, which checks its inputs.

error_if is a custom_jvp with symbolic zeros, inside a jit. The rest length passes through it with
no tangent, so the rule's jaxpr has fewer tangents than primal results. JAX's dead code elimination
for custom_jvp counted one tangent for each result, and raised a ValueError about lengths. It takes
a second derivative to evaluate a pruned rule. The Hessian of an optimistix root fails there too.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

try:
    import equinox
except (ImportError, AttributeError, TypeError) as error:
    print("the equinox of this date cannot be imported:", error)
    sys.exit(77)


def energy(length: Any, rest: Any) -> Any:
    length, rest = equinox.error_if((length, rest), length <= 0, "the spring is inside out")
    return (length - rest) ** 4


stiffness = jax.hessian(energy)(jnp.float32(5), jnp.float32(3))
np.testing.assert_allclose(stiffness, 12 * (5 - 3) ** 2)
