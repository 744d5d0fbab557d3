# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Constant folding scrambles a vmapped lookup in a closed-over table"
# url = "https://github.com/jax-ml/jax/issues/33479"
# standing = "reproduced"
# cause = "jax"
# operations = ["gather"]
# tags = ["miscompile", "vmap"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.5.3..0.8.1", outcome = "fail" }]
#
# [tool.jaxrepro.configs.no_folding]
# role = "workaround"
# about = "no constant folding"
# env = { XLA_FLAGS = "--xla_disable_hlo_passes=constant_folding" }
# releases = "0.5.3..0.8.1"
# otherwise = "nothing to work around here"
# ///
"""The triad of each of four scales is picked out and raised an octave. The notes come out mixed.

All of it is constant, so XLA works it out while compiling. The result looks like column-major data
read as row-major, so our guess is that the evaluator's elementwise add ignores the layout of the
gather's result. Turning constant folding off cures it.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np

MAJOR_SCALE, TRIAD, OCTAVE = np.array([0, 2, 4, 5, 7, 9, 11]), np.array([0, 2, 4]), 12
SCALES = np.add.outer([60, 65, 67, 62], MAJOR_SCALE)


def triad_of(scale: jax.Array) -> jax.Array:
    return scale[TRIAD]


@jax.jit
def accompaniment() -> jax.Array:
    return OCTAVE + jax.vmap(triad_of)(jnp.asarray(SCALES))


chords = accompaniment()
np.testing.assert_array_equal(chords, [[72, 76, 79], [77, 81, 84], [79, 83, 86], [74, 78, 81]])
