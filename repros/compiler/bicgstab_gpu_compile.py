# /// script
# dependencies = ["jax", "numpy", "scipy"]
#
# [tool.jaxrepro]
# title = "scipy's bicgstab, then a GPU compile"
# url = "https://github.com/jax-ml/jax/issues/6823"
# related = ["https://github.com/jax-ml/jax/issues/6471", "https://github.com/jax-ml/jax/issues/5713"]
# standing = "watch"
# cause = "dependency"
# tags = ["founding", "cuda", "blas", "compile"]
# needs = ["linux"]
# releases = "0.4.23..0.12.1,0.12.3.."
# otherwise = "the package index lacks one or both halves of this release's CUDA plugin"
#
# [tool.jaxrepro.configs.default]
# about = "the real GPU compiler and ptxas, for a described device"
# packages = ["jax-cuda12-plugin", "jax-cuda12-pjrt", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-runtime-cu12"]
#
# [tool.jaxrepro.configs.one_blas_thread]
# role = "workaround"
# about = "one BLAS thread, the report's cure"
# packages = ["jax-cuda12-plugin", "jax-cuda12-pjrt", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-runtime-cu12"]
# env = { OMP_NUM_THREADS = "1" }
#
# [tool.jaxrepro.configs.gpu]
# about = "compiled for a real GPU, and run there"
# needs = ["gpu"]
# packages = ["jax[cuda12]"]
# args = ["--gpu"]
# ///
"""After a preconditioned bicgstab has woken OpenBLAS's threads, compile for the GPU.

On jaxlib 0.1.67 that compile hung for good. The likely cause, which fork_old_openblas shows, is
XLA forking from several threads to run ptxas. XLA has used posix_spawn since before the oldest
release that installs, so it cannot fail that way here.

Without --gpu, a compile-only topology drives the real compiler and ptxas on any machine.
"""

import os
import re
import resource
import sys
from typing import Any

if "--gpu" not in sys.argv:
    os.environ.update(JAX_PLATFORMS="cpu", JAX_SKIP_CUDA_CONSTRAINTS_CHECK="1")
import jax
import numpy as np
from jax.experimental import topologies
from scipy import sparse
from scipy.sparse import linalg

H100 = """platform_name: "CUDA" device_description_str: "H100" dnn_version_info { major: 9 minor: 1 }
gpu_device_info { cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 registers_per_core_limit: 65536 registers_per_block_limit: 65536
  clock_rate_ghz: 1.98 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
  device_memory_size: 84978434048 }"""
SIZE = 50_000  # OpenBLAS uses its threads only above 10,000 elements

matrix = sparse.diags([-1.0, 2.5, -1.0], [-1, 0, 1], shape=(SIZE, SIZE), format="csc")
preconditioner = linalg.LinearOperator(matrix.shape, linalg.spilu(matrix).solve)
solution, info = linalg.bicgstab(matrix, np.ones(SIZE), atol=0, M=preconditioner)
assert info == 0 and np.allclose(matrix @ solution, 1, atol=1e-3)


def compile_for(device: Any) -> Any:
    on_gpu = jax.sharding.SingleDeviceSharding(device)
    argument = jax.ShapeDtypeStruct((SIZE,), np.float32, sharding=on_gpu)
    return jax.jit(lambda x: (x * x).sum(), out_shardings=on_gpu).lower(argument).compile()


jax.devices()  # loads the plugin
if "--gpu" in sys.argv:
    if jax.default_backend() != "gpu":
        print("jax sees no GPU")
        sys.exit(77)
    square_sum = compile_for(jax.devices()[0])(solution.astype(np.float32))
    np.testing.assert_allclose(square_sum, solution @ solution, rtol=1e-3)
    sys.exit()

before = resource.getrusage(resource.RUSAGE_CHILDREN)
try:
    topology = topologies.get_topology_desc("", "cuda", target_config=H100, topology="1x1x1")
    compile_for(topology.devices[0])
except (RuntimeError, ValueError) as error:
    if re.search("not implemented|No visible GPU|Unknown backend|registered platform", str(error)):
        print("this release cannot compile for a GPU that is not there")
        sys.exit(77)
    # Some releases finish the compile, then find that a described device has no memory to name.
    if "memory kind" not in str(error):
        raise
assert resource.getrusage(resource.RUSAGE_CHILDREN) != before, "ptxas never ran"
