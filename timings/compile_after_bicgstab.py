# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "A CPU compile before and after bicgstab"
# metrics = ["before_s", "after_s"]
# url = "https://github.com/jax-ml/jax/issues/6823"
# env = { JAX_PLATFORMS = "cpu" }
#
# [tool.jaxrepro.metric_names]
# before_s = "Compile time before the solve"
# after_s = "Compile time after the solve"
# ///
"""The same compile with OpenBLAS's threads asleep, and just after a solve has woken them."""

import jax
import jax.numpy as jnp
import numpy as np
from _measure import once, warm_compiler
from scipy import sparse
from scipy.sparse import linalg

SIZE = 50_000


def compile_for(size: int) -> None:
    jax.jit(lambda x: jnp.tanh(x * x).sum()).lower(np.ones(size, np.float32)).compile()


warm_compiler()
compile_for(SIZE)
once("before_s", lambda: compile_for(2 * SIZE))
matrix = sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], shape=(SIZE, SIZE), format="csr")
assert linalg.bicgstab(matrix, np.ones(SIZE), atol=0)[1] == 0
once("after_s", lambda: compile_for(4 * SIZE))
