# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A saved executable that calls LAPACK segfaults in a new process"
# url = "https://github.com/jax-ml/jax/issues/28908"
# standing = "reproduced"
# cause = "jax"
# releases = "0.4.24.."
# otherwise = "this release cannot save CPU executables"
# tags = ["lapack", "aot"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.24..0.12.1", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.lower_first]
# about = "lower one LAPACK call before loading"
# paste = "jax.jit(jnp.linalg.inv).lower(matrix)  # before the executable is loaded"
# role = "workaround"
# args = ["--lower-first"]
# releases = "0.4.24..0.12.1"
# otherwise = "not needed, or of no use, on this release"
# ///
"""A build step compiles a Cholesky factorisation. The server that it starts loads it, and dies.

jaxlib looks up LAPACK's routines when a call to one is first lowered. The server never lowers one,
so the executable calls a null pointer.
"""

import base64
import os
import pickle
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import serialize_executable

factor = np.array([[2, 0, 0], [1, 3, 0], [-1, 2, 4]], np.float32)
matrix = factor @ factor.T


def build() -> bytes:
    compiled = jax.jit(jnp.linalg.cholesky).lower(matrix).compile()
    try:
        return pickle.dumps(serialize_executable.serialize(compiled))
    except RuntimeError as error:
        print(f"this release cannot save CPU executables: {error}")
        sys.exit(77)


def serve(package: bytes) -> None:
    if "--lower-first" in sys.argv:
        jax.jit(jnp.linalg.inv).lower(matrix)
    factorise = serialize_executable.deserialize_and_load(*pickle.loads(package))
    np.testing.assert_allclose(factorise(matrix), factor, atol=1e-6)


if "--package" in sys.argv:
    serve(base64.b64decode(sys.argv[-1]))
else:
    package = base64.b64encode(build()).decode()
    os.execv(sys.executable, [sys.executable, *sys.argv, "--package", package])
