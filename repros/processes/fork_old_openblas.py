# /// script
# requires-python = "==3.9.*"
# dependencies = ["numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "Threads that fork at once after bicgstab break 2021's OpenBLAS"
# url = "https://github.com/jax-ml/jax/issues/6823"
# related = ["https://github.com/OpenMathLib/OpenBLAS/issues/2270"]
# standing = "mechanism"
# cause = "dependency"
# family = "forks beside OpenBLAS"
# tags = ["founding", "blas", "fork"]
# jax = false
# needs = ["linux", "x86_64", "multicore"]
# cores = 2
# timeout = 30
#
# [tool.jaxrepro.configs.default]
# packages = ["numpy==1.20.3", "scipy==1.6.3"]
# expect = [{ outcome = "crash", rate = 0.86 }, { outcome = "hang", flaky = true }]
#
# [tool.jaxrepro.configs.one_blas_thread]
# role = "workaround"
# about = "one BLAS thread, the report's cure"
# packages = ["numpy==1.20.3", "scipy==1.6.3"]
# env = { OMP_NUM_THREADS = "1" }
#
# [tool.jaxrepro.configs.spawn]
# role = "control"
# about = "posix_spawn, which XLA uses now"
# packages = ["numpy==1.20.3", "scipy==1.6.3"]
# args = ["--spawn"]
#
# [tool.jaxrepro.configs.fixed_openblas]
# role = "control"
# about = "wheels from later in 2021"
# packages = ["numpy==1.21.4", "scipy==1.7.2"]
#
# [[tool.jaxrepro.signs]]
# diagnosis = "fork-in-blas-crash"
# says = "It failed inside a fork, while OpenBLAS was shutting down its threads."
# kinds = ["crash"]
# native = ["blas_thread_shutdown", "fork"]
# ///
"""The likely cause of the bicgstab hang, with no jax and no GPU.

bicgstab starts OpenBLAS's threads. XLA then forked from several threads to run ptxas, and each
fork runs OpenBLAS's handler, which shuts those threads down with no guard against another fork.

It differs from the report: the forks are ours, and the pool is set to 8 threads, as on a larger
machine. Whether the race ends in a hang or a crash depends on glibc. No maintainer has tied the
report to this cause.
"""

import ctypes
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

SIZE, FORKERS, ROUNDS = 50_000, 4, 100
libc = ctypes.CDLL(None)  # unlike os.fork, it drops the GIL, so the forks overlap as XLA's did
if "OMP_NUM_THREADS" not in os.environ:
    # The variables are capped at the core count, and this call is not.
    for library in {w for w in Path("/proc/self/maps").read_text().split() if "libopenblas" in w}:
        ctypes.CDLL(library).openblas_set_num_threads(8)
together = threading.Barrier(FORKERS)


def launch(_: int) -> None:
    together.wait()
    if "--spawn" in sys.argv:
        child = os.posix_spawnp("true", ["true"], os.environ)
    elif (child := libc.fork()) == 0:
        os._exit(0)
    assert child > 0, "fork failed"
    os.kill(child, signal.SIGKILL)  # it may wait for a GIL whose holder was not forked
    os.waitpid(child, 0)


matrix = sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], shape=(SIZE, SIZE), format="csr")
with ThreadPoolExecutor(FORKERS) as pool:
    for _ in range(ROUNDS):
        solution, _ = linalg.bicgstab(matrix, np.ones(SIZE), atol=0, maxiter=3)
        assert abs(solution[SIZE // 2] - 2) < 0.1
        list(pool.map(launch, range(FORKERS)))
