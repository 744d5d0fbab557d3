# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An RMS norm has no gradient for a batch of one on an explicit mesh"
# url = "https://github.com/jax-ml/jax/issues/35181"
# fix = "https://github.com/jax-ml/jax/commit/e69ef7b5a071f95b4101098db43c381f2f869f4c"
# standing = "reproduced"
# cause = "jax"
# operations = ["mesh"]
# tags = ["flax", "sharding", "grad"]
#
# [tool.jaxrepro.configs.default]
# releases = "0.7.1.."
# otherwise = "this release has no jax.set_mesh"
# expect = [{ jax = "0.8.2..0.9.0.1", outcome = "error", kind = "ValueError" }]
#
# [tool.jaxrepro.configs.flax]
# through = "flax"
# packages = ["flax"]
# args = ["--flax"]
# releases = "0.7.1.."
# otherwise = "this release has no jax.set_mesh"
# expect = [{ jax = "0.8.2..0.9.0.1", outcome = "error", kind = "ValueError" }]
# ///
"""A data-parallel model is tried on one device, to see which bands of one spectrum matter to it.

An RMS norm, such as flax's, puts the reduced axis back with a broadcast. JAX transposes that by
dropping every axis of size 1 and adding it again, which forgets that the batch axis was sharded.
The cotangent's type is then not the input's, and JAX's own check raises a ValueError. A batch of
two works.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

THROUGH_FLAX = "--flax" in sys.argv
if THROUGH_FLAX:
    try:
        from flax import linen as nn
    except (ImportError, AttributeError, TypeError) as error:
        print("the flax of this date cannot be imported:", error)
        sys.exit(77)
if not hasattr(jax, "set_mesh"):
    print("this release has no jax.set_mesh")
    sys.exit(77)

spectrum = np.array([[1, 7, 5, 5]], np.float32)
RMS = 5


def brightness(spectra: Any) -> Any:
    if THROUGH_FLAX:
        return nn.RMSNorm(use_scale=False).apply({}, spectra).sum()
    power = jnp.expand_dims(jnp.mean(spectra**2, axis=-1), -1)
    return jnp.sum(spectra * jax.lax.rsqrt(power))


laptop = Mesh(np.array(jax.devices()[:1]), ("batch",), axis_types=(jax.sharding.AxisType.Explicit,))
with jax.set_mesh(laptop):
    batch = jax.device_put(spectrum, NamedSharding(laptop, PartitionSpec("batch")))
    saliency = jax.jit(jax.grad(brightness))(batch)

np.testing.assert_allclose(saliency, 1 / RMS - spectrum * spectrum.mean() / RMS**3, atol=1e-5)
