# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A saved executable that calls LAPACK segfaults in a new process"
# url = "https://github.com/jax-ml/jax/issues/28908"
# standing = "reproduced"
# cause = "jax"
# tags = ["lapack", "aot"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.4.24..", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.lower_first]
# about = "lower one LAPACK call before loading"
# paste = "jax.jit(jnp.linalg.inv).lower(matrix)  # before the executable is loaded"
# role = "workaround"
# args = ["--lower-first"]
# releases = "0.4.24.."
# otherwise = "not needed, or of no use, on this release"
# ///
"""One process compiles and saves a matrix inverse. A second one loads it, calls it, and dies.

jaxlib looks up LAPACK's routines when a call to one is first lowered. The second process never
lowers one, so the executable calls a null pointer.
"""

import os
import pickle
import sys
import tempfile

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize

matrix = 2 * np.eye(4, dtype=np.float32)

if "SAVED_EXECUTABLE" not in os.environ:
    compiled = jax.jit(jnp.linalg.inv).lower(matrix).compile()
    try:
        parts = serialize(compiled)
    except RuntimeError as error:
        print(f"this release cannot save CPU executables: {error}")
        sys.exit(77)
    with tempfile.NamedTemporaryFile(delete=False) as saved:
        pickle.dump(parts, saved)
    os.environ["SAVED_EXECUTABLE"] = saved.name
    os.execv(sys.executable, [sys.executable, *sys.argv])

with open(os.environ["SAVED_EXECUTABLE"], "rb") as file:
    parts = pickle.load(file)
os.unlink(file.name)
if "--lower-first" in sys.argv:
    jax.jit(jnp.linalg.inv).lower(matrix)
np.testing.assert_allclose(deserialize_and_load(*parts)(matrix), np.eye(4) / 2)
