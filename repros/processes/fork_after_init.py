# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A child forked after JAX has started waits forever"
# url = "https://github.com/jax-ml/jax/issues/18852"
# standing = "reproduced"
# cause = "usage"
# tags = ["fork"]
# needs = ["linux"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ outcome = "hang", kind = "deadlock" }]
#
# [tool.jaxrepro.configs.fork_first]
# about = "fork before the first computation"
# paste = "child = os.fork()  # before the first jax computation"
# role = "workaround"
# args = ["--fork-first"]
# ///
"""The parent computes, forks, and the child computes: what multiprocessing long did by default.

A fork copies XLA's thread pools without their threads, so the child queues work that nobody runs.
Upstream's answer is a warning. Fork before the first computation, or spawn the child.
"""

import os
import sys

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault("PJRT_NPROC", "2")  # the size of XLA's thread pool
import jax
import jax.numpy as jnp
import numpy as np

SIDE = 512
saturated_sum = jax.jit(lambda matrix: jnp.tanh(matrix @ matrix).sum())


def compute() -> None:
    np.testing.assert_allclose(saturated_sum(np.ones((SIDE, SIDE), np.float32)), SIDE**2, rtol=1e-3)


if "--fork-first" not in sys.argv:
    compute()
child = os.fork()
if child == 0:
    compute()
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0, "the child failed"
