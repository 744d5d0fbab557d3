# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A jitted batch of small matrix products, then a sum, is wrong"
# url = "https://github.com/jax-ml/jax/issues/39103"
# related = ["https://github.com/LouisDesdoigts/dLux/issues/344"]
# standing = "reproduced"
# cause = "jax"
# family = "YNNPACK fusions"
# operations = ["dot_general", "reduce"]
# tags = ["miscompile"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.2", outcome = "fail" }]
#
# [tool.jaxrepro.configs.no_ynn_fusion]
# role = "workaround"
# about = "no YNNPACK fusions"
# env = { XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type=" }
# releases = "0.10.2"
# otherwise = "nothing to work around here"
# ///
"""The kinetic energy of 40,000 spinning tops: a small matrix times each spin, squared and summed.

jit gets thousands of them wrong, all past the first 2**15, so our guess is that the last, partial
tile is at fault. XLA:CPU hands the product and the sum to YNNPACK as one fusion, and turning those
fusions off cures it. Users met it in jax-md and dLux. The inputs are small integers, so every step
is exact.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np

TOPS = 40_000
ROOT_OF_INERTIA = np.array([[2, 0, 0], [1, 3, 0], [-1, 1, 2]], np.float32)


@jax.jit
def energies(spins: jax.Array) -> jax.Array:
    return jnp.square(ROOT_OF_INERTIA @ spins.T).sum(axis=0) / 2


spins = np.random.default_rng(0).integers(1, 8, (TOPS, 3)).astype(np.float32)
found = np.asarray(energies(spins))
inertia = ROOT_OF_INERTIA.T @ ROOT_OF_INERTIA
wrong = np.flatnonzero(found != np.einsum("ti,ij,tj->t", spins, inertia, spins) / 2)
assert not wrong.size, f"{wrong.size} energies are wrong, from top {wrong[0]} on"
