# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Under vmap, solving a singular system gives a finite, wrong answer"
# url = "https://github.com/jax-ml/jax/issues/15429"
# fix = "https://github.com/openxla/xla/pull/15026"
# related = ["https://github.com/jax-ml/jax/issues/3589", "https://github.com/openxla/xla/issues/3891"]
# standing = "reproduced"
# cause = "jax"
# tags = ["lineax", "vmap", "linalg"]
# operations = ["triangular_solve"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "..0.4.30", outcome = "fail" }]
#
# [tool.jaxrepro.configs.lineax]
# through = "lineax"
# packages = ["diffrax", "lineax"]
# args = ["--lineax"]
# releases = "0.4.24..0.7.0,0.8.0.."
# otherwise = "the diffrax of this date does not bring lineax, or its equinox does not work with this jax"
# expect = [{ jax = "0.4.24..0.4.30", outcome = "fail" }]
# ///
"""Two pairs of roads are solved for their crossings in one batch. One pair is parallel.

A failed LU solve is known by the infinities that a zero pivot leaves. One system goes to BLAS,
which gives them. A batch went to XLA's own triangular solve, which put a one in the place of each
zero on the diagonal. The answer was finite, and lay on only one of the roads. With --lineax, that
library reports it as a success. lineax is installed here as a dependency of diffrax.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

THROUGH_LINEAX = "--lineax" in sys.argv
if THROUGH_LINEAX:
    try:
        import lineax
    except (ImportError, AttributeError, TypeError) as error:
        print("the lineax of this date cannot be imported:", error)
        sys.exit(77)


@jax.jit
@jax.vmap
def crossing(normals: Any, offsets: Any) -> Any:
    if THROUGH_LINEAX:
        system = lineax.MatrixLinearOperator(normals)
        solution = lineax.linear_solve(system, offsets, lineax.LU(), throw=False)
        return solution.value, solution.result == lineax.RESULTS.successful
    point = jnp.linalg.solve(normals, offsets)
    return point, jnp.isfinite(point).all()


normals = jnp.array([[[1.0, 1.0], [1.0, -1.0]], [[2.0, 4.0], [1.0, 2.0]]])
points, found = crossing(normals, jnp.array([[5.0, 1.0], [2.0, 7.0]]))
np.testing.assert_allclose(points[0], [3, 2])
assert found.tolist() == [True, False], f"parallel roads cross at {points[1]}"
