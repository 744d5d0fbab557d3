# /// script
# dependencies = ["jax", "numpy", "numpyro"]
#
# [tool.jaxrepro]
# title = "Drawing from a gamma distribution inside shard_map is a TypeError"
# url = "https://github.com/jax-ml/jax/issues/31080"
# fix = "https://github.com/jax-ml/jax/commit/6ed34cd97c04b4f4a405eea68a5c92d9933d546b"
# standing = "reproduced"
# cause = "jax"
# operations = ["gamma", "shard_map"]
# tags = ["numpyro", "random", "shard_map"]
# releases = "0.6.1..0.6.2,0.7.1..0.9.2,0.10.1.."
# otherwise = "there is no jax.shard_map, or the numpyro of this date cannot be imported"
# expect = [{ jax = "0.6.1..0.6.2", outcome = "error", kind = "TypeError" }]
# ///
"""Two devices simulate insurance claims, each for a region of its own and with a key of its own.

numpyro draws with JAX's gamma, a rejection loop. shard_map tracks which values vary between
devices, and wants a loop's carry to keep that type. JAX's loop started from plain constants and
replaced them with varying values, so it failed JAX's own check, on a carry of its own making.
"""

import os
import sys
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = os.getenv("XLA_FLAGS", "") + " --xla_force_host_platform_device_count=2"
import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

try:
    import numpyro.distributions as dist
except (ImportError, AttributeError) as error:
    print("the numpyro of this date cannot be imported:", error)
    sys.exit(77)

if not hasattr(jax, "shard_map"):
    print("this release has no jax.shard_map")
    sys.exit(77)

SHAPES, RATE = np.array([3, 12], np.float32), 0.5


def mean_claim(keys: Any, shape: Any) -> Any:
    return dist.Gamma(shape, RATE).sample(keys[0], (2000,)).mean(axis=0)


regions, split = Mesh(np.array(jax.devices()[:2]), ("region",)), PartitionSpec("region")
simulate = jax.jit(jax.shard_map(mean_claim, mesh=regions, in_specs=split, out_specs=split))
means = simulate(jax.random.split(jax.random.PRNGKey(3)), SHAPES)
np.testing.assert_allclose(means, SHAPES / RATE, rtol=0.1)
