# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Tracing an einsum of eight tiny operands takes very long"
# url = "https://github.com/jax-ml/jax/issues/24929"
# fix = "https://github.com/jax-ml/jax/pull/25214"
# standing = "reproduced"
# cause = "jax"
# operations = ["einsum"]
# tags = ["tracing"]
#
# [tool.jaxrepro.configs.default]
# costs = [{ jax = "..0.4.38", kind = "slowdown", metric = "trace_cpu_s", ratio = 5, control = "0.5.0" }]
#
# [tool.jaxrepro.configs.auto_path]
# about = "optimize=auto"
# paste = "jnp.einsum(subscripts, *operands, optimize='auto')"
# role = "workaround"
# args = ["--auto"]
# releases = "..0.4.38"
# otherwise = "not needed, or of no use, on this release"
# ///
"""jnp.einsum searched every order of contraction, at a cost that is exponential in the operands.

With ten operands it looks like a hang. The fix made optimize="auto" the default.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

TERMS = ["i", "j", "k", "l", "ij", "jk", "kl", "ik"]
FORMULA = ",".join(TERMS) + "->jkl"
operands = [np.ones((2,) * len(term), np.float32) for term in TERMS]
options = {"optimize": "auto"} if "--auto" in sys.argv else {}

jax.make_jaxpr(lambda vector: jnp.einsum("i,i", vector, vector))(operands[0])  # warm up
contract = jax.jit(lambda: jnp.einsum(FORMULA, *operands, **options))
began = time.process_time()
jax.make_jaxpr(contract)()
print(f"METRIC trace_cpu_s={time.process_time() - began}")
np.testing.assert_array_equal(contract(), 2)
