# /// script
# dependencies = ["numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "A fork while another thread is inside bicgstab hangs OpenBLAS"
# url = "https://github.com/jax-ml/jax/issues/6823"
# related = ["https://github.com/OpenMathLib/OpenBLAS/issues/2270"]
# standing = "mechanism"
# cause = "dependency"
# family = "forks beside OpenBLAS"
# tags = ["founding", "blas", "fork"]
# needs = ["linux", "multicore"]
#
# [tool.jaxrepro.configs.default]
# timeout = 8
# expect = [{ outcome = "hang", rate = 0.94 }]
#
# [tool.jaxrepro.configs.one_blas_thread]
# role = "workaround"
# about = "one BLAS thread, the report's cure"
# env = { OMP_NUM_THREADS = "1" }
#
# [tool.jaxrepro.configs.spawn]
# role = "control"
# about = "posix_spawn, which XLA uses now"
# args = ["--spawn"]
#
# [[tool.jaxrepro.signs]]
# diagnosis = "fork-in-blas-hang"
# says = "It failed inside a fork, while OpenBLAS was shutting down its threads."
# kinds = ["hang"]
# native = ["blas_thread_shutdown", "fork"]
#
# [[tool.jaxrepro.signs]]
# diagnosis = "fork-in-blas-hang"
# says = "A BLAS call waits for OpenBLAS threads that are gone. A fork shuts them down."
# kinds = ["hang"]
# native = ["exec_blas_async"]
# not_native = ["blas_thread_(server|init)"]
# ///
"""A relative of the bicgstab hang that is still live, with the numpy and scipy of each release.

OpenBLAS's fork handler ends its threads, whether or not they have work. A solve on another thread
that has just handed them some then spins forever, waiting for threads that are gone.

It differs from the report, where the solve was over before XLA forked. It imports no jax.
"""

import ctypes
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

SIZE, ROUNDS, FORKS_PER_SOLVE = 50_000, 10, 20
libc = ctypes.CDLL(None)  # a native library's fork, made without the GIL
matrix = sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], shape=(SIZE, SIZE), format="csr")


def solve() -> None:
    solution, _ = linalg.bicgstab(matrix, np.ones(SIZE), atol=0, maxiter=3)
    assert abs(solution[SIZE // 2] - 2) < 0.1


def launch() -> None:
    if "--spawn" in sys.argv:
        child = os.posix_spawnp("true", ["true"], os.environ)
    elif (child := libc.fork()) == 0:
        os._exit(0)
    assert child > 0, "fork failed"
    os.kill(child, signal.SIGKILL)  # it may wait for a GIL whose holder was not forked
    os.waitpid(child, 0)


with ThreadPoolExecutor(1) as pool:
    for number in range(ROUNDS):
        print("round", number, flush=True)
        solving = pool.submit(solve)
        for _ in range(FORKS_PER_SOLVE):  # bounded, so that a stall is never mere starvation
            if not solving.done():
                launch()
        solving.result()
