# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Independent batched LAPACK calls deadlock the thread pool"
# fix = "https://github.com/jax-ml/jax/commit/859992407d"
# related = ["https://github.com/jax-ml/jax/issues/36927"]
# standing = "reproduced"
# cause = "jax"
# family = "kernels that use up the thread pool"
# tags = ["lapack", "thread-pool"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.0..0.11.0", outcome = "hang", kind = "deadlock", rate = 0.55 }]
#
# [tool.jaxrepro.configs.larger_pool]
# about = "more threads than calls"
# role = "workaround"
# env = { PJRT_NPROC = "16" }
# releases = "0.10.0..0.11.0"
# otherwise = "not needed, or of no use, on this release"
#
# [[tool.jaxrepro.signs]]
# diagnosis = "pool-held-by-lapack"
# says = "LAPACK kernels have split their work into tasks and wait for them, while they hold the threads of the pool that would run those tasks."
# kinds = ["deadlock", "waiting"]
# native = ["ParallelBatchMap"]
# ///
"""One program factorises eight stacks of matrices, and never returns.

From 0.10.0 a batched LAPACK kernel splits its batch over XLA's thread pool and waits for the
parts. When every thread of the pool runs such a kernel, none is left for the parts. We know of no
report of the hang; the related one is about the slowdown that the same change caused.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.setdefault("PJRT_NPROC", "2")  # the size of XLA's thread pool
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its own threads play no part, and only slow this down
import jax
import jax.numpy as jnp
import numpy as np

BATCH, SIDE = 512, 24
scales = range(1, 9)
identities = np.tile(np.eye(SIDE, dtype=np.float32), (BATCH, 1, 1))
stacks = [jnp.asarray(identities * scale) for scale in scales]
factor_all = jax.jit(lambda stacks: [jnp.linalg.cholesky(stack).sum() for stack in stacks])
for _ in range(40):
    sums = jax.block_until_ready(factor_all(stacks))
    np.testing.assert_allclose(sums, BATCH * SIDE * np.sqrt(scales), rtol=1e-3)
