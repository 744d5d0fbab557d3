# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Compiling a contraction of a rank-14 array does not end"
# url = "https://github.com/jax-ml/jax/issues/35646"
# related = ["https://github.com/openxla/xla/issues/41173"]
# standing = "reproduced"
# cause = "jax"
# tags = ["compile-time"]
# timeout = 10
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.9.1..0.10.0", outcome = "hang", kind = "compile" }]
#
# [tool.jaxrepro.configs.old_emitters]
# about = "no fusion emitters"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_use_fusion_emitters=false" }
# releases = "0.9.1..0.10.0"
# otherwise = "not needed, or of no use, on this release"
# ///
"""Three two-qubit gates on a state of 14 qubits: 16,384 numbers, and gigabytes in the compiler.

The tiled fusion emitter that came with 0.9.1 combines tiling constraints in a way whose cost
explodes with the rank of an array.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np


def apply_gates(state: jax.Array, gate: jax.Array) -> jax.Array:
    for qubit in (3, 9, 0):
        state = jnp.tensordot(state, gate, ((qubit, qubit + 2), (0, 1)))
    return state


after = jax.jit(apply_gates)(np.ones((2,) * 14, np.float32), np.ones((2,) * 4, np.float32))
np.testing.assert_array_equal(after, 4**3)
