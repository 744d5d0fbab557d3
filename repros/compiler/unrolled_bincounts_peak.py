# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "An unrolled loop keeps the temporaries of all its steps at once"
# url = "https://github.com/openxla/xla/issues/35719"
# standing = "reproduced"
# cause = "jax"
# operations = ["bincount"]
# tags = ["scheduler"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "0.5.1..", kind = "memory", metric = "peak_mb", ratio = 1.8, control = "0.4.38" }]
#
# [tool.jaxrepro.configs.memory_scheduler]
# about = "the schedule that saves memory"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_enable_concurrency_optimized_scheduler=false" }
# releases = "0.5.1.."
# otherwise = "nothing to work around here"
# ///
"""A tide is folded at 24 trial periods. Each fold needs one 12 MB array of phases, briefly.

XLA:CPU orders the program for concurrency: it computes all 24 such arrays before it counts the
first, so they cannot share a buffer. Its other scheduler cures it.
"""

import os
import resource

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PJRT_NPROC"] = "2"

import jax
import jax.numpy as jnp
import numpy as np

PERIODS = range(20, 44)


@jax.jit
def busiest_phase(high_waters: jax.Array) -> jax.Array:
    folds = (jnp.bincount(high_waters % period, length=period) for period in PERIODS)
    return jnp.stack([fold.max() for fold in folds])


high_waters = 31 * np.arange(3_000_000, dtype=np.int32) + 5
peaks = np.asarray(busiest_phase(high_waters))
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

assert (PERIODS[peaks.argmax()], peaks.max()) == (31, high_waters.size)
print(f"METRIC peak_mb={peak_mb:.0f}")
