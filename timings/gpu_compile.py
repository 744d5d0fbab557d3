# /// script
# dependencies = ["jax", "numpy", "jax-cuda12-plugin", "jax-cuda12-pjrt", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-runtime-cu12"]
#
# [tool.jaxrepro]
# title = "The GPU compiler and ptxas, with no GPU"
# metrics = ["compile_s"]
# url = "https://github.com/jax-ml/jax/issues/6823"
# needs = ["linux"]
# releases = "0.4.38..0.12.1,0.12.3.."
# otherwise = "this release cannot compile for a GPU that is not there, or the package index lacks its CUDA plugin"
# env = { JAX_PLATFORMS = "cpu", JAX_SKIP_CUDA_CONSTRAINTS_CHECK = "1" }
# ///
"""A small reduction compiled for a described H100, after a first compile has warmed up."""

import re
import sys

import jax
import numpy as np
from _measure import once
from jax.experimental import topologies

H100 = """platform_name: "CUDA" device_description_str: "H100" dnn_version_info { major: 9 minor: 1 }
gpu_device_info { cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 registers_per_core_limit: 65536 registers_per_block_limit: 65536
  clock_rate_ghz: 1.98 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
  device_memory_size: 84978434048 }"""


def compile_for(size: int) -> None:
    on_gpu = jax.sharding.SingleDeviceSharding(topology.devices[0])
    argument = jax.ShapeDtypeStruct((size,), np.float32, sharding=on_gpu)
    try:
        jax.jit(lambda x: (x * x).sum(), out_shardings=on_gpu).lower(argument).compile()
    except ValueError as error:
        if "memory kind" not in str(error):  # raised by some releases once the compile is done
            raise


jax.devices()  # loads the plugin
try:
    topology = topologies.get_topology_desc("", "cuda", target_config=H100, topology="1x1x1")
    compile_for(64)
except RuntimeError as error:
    if not re.search(
        "not implemented|No visible GPU|Unknown backend|registered platform", str(error)
    ):
        raise
    print("this release cannot compile for a GPU that is not there")
    sys.exit(77)
once("compile_s", lambda: compile_for(128))
