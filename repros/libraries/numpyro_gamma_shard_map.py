# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "Drawing from a gamma distribution inside shard_map is a TypeError"
# url = "https://github.com/jax-ml/jax/issues/31080"
# fix = "https://github.com/jax-ml/jax/commit/6ed34cd97c04b4f4a405eea68a5c92d9933d546b"
# standing = "reproduced"
# cause = "jax"
# operations = ["gamma", "shard_map"]
# common_error = true
# tags = ["numpyro", "random", "shard_map"]
#
# [tool.jaxrepro.configs.default]
# releases = "0.4.26.."
# otherwise = "shard_map does not support random.gamma yet"
# expect = [{ jax = "0.6.0..0.7.0", outcome = "error", kind = "TypeError" }]
#
# [tool.jaxrepro.configs.numpyro]
# through = "numpyro"
# packages = ["numpyro"]
# args = ["--numpyro"]
# releases = "0.4.26..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "shard_map does not support random.gamma yet, or the numpyro of this date cannot be imported"
# expect = [{ jax = "0.6.0..0.6.2", outcome = "error", kind = "TypeError" }]
# ///
"""Two devices simulate insurance claims, each for a region of its own and with a key of its own.

random.gamma is a rejection loop, and numpyro's Gamma draws with it. shard_map tracks which values
vary between devices, and wants a loop's carry to keep that type. JAX's loop started from plain
constants and replaced them with varying values, so it failed JAX's own check, on its own carry.
"""

import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

THROUGH_NUMPYRO = "--numpyro" in sys.argv
if THROUGH_NUMPYRO:
    try:
        import numpyro.distributions as dist
    except (ImportError, AttributeError) as error:
        print("the numpyro of this date cannot be imported:", error)
        sys.exit(77)

if jax.__version_info__ < (0, 4, 26):
    print("shard_map does not support random.gamma yet")
    sys.exit(77)
if hasattr(jax, "shard_map"):
    shard_map = jax.shard_map
else:
    from jax.experimental.shard_map import shard_map as experimental_shard_map

    shard_map = experimental_shard_map

SHAPES, RATE = np.array([3, 12], np.float32), 0.5


def mean_claim(keys: Any, shape: Any) -> Any:
    if THROUGH_NUMPYRO:
        return dist.Gamma(shape, RATE).sample(keys[0], (2000,)).mean(axis=0)
    return jax.random.gamma(keys[0], shape, (2000, 1)).mean(axis=0) / RATE


regions, split = Mesh(np.array(jax.devices()[:2]), ("region",)), PartitionSpec("region")
simulate = jax.jit(shard_map(mean_claim, mesh=regions, in_specs=split, out_specs=split))
means = simulate(jax.random.split(jax.random.PRNGKey(3)), SHAPES)
np.testing.assert_allclose(means, SHAPES / RATE, rtol=0.1)
