# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Choosing the CPU platform on a CUDA build"
# url = "https://github.com/jax-ml/jax/issues/1241"
# related = ["https://github.com/jax-ml/jax/issues/23208"]
# standing = "watch"
# cause = "jax"
# tags = ["founding", "cuda"]
# needs = ["linux"]
# releases = "0.4.23..0.12.1,0.12.3.."
# otherwise = "the package index lacks one or both halves of this release's CUDA plugin"
#
# [tool.jaxrepro.configs.platform_name]
# about = "as in the report, with no GPU visible"
# packages = ["jax-cuda12-plugin", "jax-cuda12-pjrt", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-runtime-cu12"]
# env = { CUDA_VISIBLE_DEVICES = "" }
# args = ["--platform-name"]
# expect = [{ jax = "0.4.23..0.4.30", outcome = "error", kind = "RuntimeError" }]
#
# [tool.jaxrepro.configs.platforms]
# role = "workaround"
# about = "JAX_PLATFORMS=cpu, which never starts the CUDA backend"
# paste = "os.environ.update(JAX_PLATFORMS='cpu')  # before importing jax"
# packages = ["jax-cuda12-plugin", "jax-cuda12-pjrt", "nvidia-cuda-nvcc-cu12", "nvidia-cuda-runtime-cu12"]
# env = { CUDA_VISIBLE_DEVICES = "" }
#
# [tool.jaxrepro.configs.gpu]
# about = "as in the report, beside a real GPU"
# needs = ["gpu"]
# packages = ["jax[cuda12]"]
# args = ["--platform-name"]
# ///
"""With a CUDA build installed and the CPU chosen, a jitted lax.cond must run on the CPU.

The report's segfault came from constants placed on the default backend, the GPU. It was fixed in
jax 0.1.43, long before any release that installs, so it cannot show here. What does show, with no
GPU visible, is the related report: `jax_platform_name` still starts every backend, and old
releases raise when CUDA's does not start.

Only the `gpu` configuration has a complete CUDA build. The others leave out gigabytes of libraries,
so their plugin cannot load cuDNN, cuBLAS and the like. From 0.6.1 on jax then gives the plugin up
as it starts, and a pass shows only that the CPU works beside a plugin that failed to load.
"""

import os
import sys
from importlib import metadata

if not any("cuda" in f"{d.name}{d.version}" for d in metadata.distributions() if "jax" in d.name):
    print("needs a CUDA build of jax, such as jax-cuda12-plugin")
    sys.exit(77)
if "--platform-name" not in sys.argv:
    os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

if "--platform-name" in sys.argv:
    jax.config.update("jax_platform_name", "cpu")

State = tuple[jax.Array, jax.Array, jax.Array]  # count, mean, sum of squared deviations


@jax.jit
def observe(state: State, sample: jax.Array, in_window: bool) -> State:
    def update(state: State) -> State:
        count, mean, squares = state
        new_mean = mean + (sample - mean) / (count + 1)
        return count + 1, new_mean, squares + (sample - mean) * (sample - new_mean)

    result: State = jax.lax.cond(in_window, update, lambda state: state, state)
    return result


# In the report this was enough, but only as a fresh process's first computation.
first = jax.jit(lambda x: x)(jnp.zeros(2))
samples = np.random.default_rng(0).normal(size=(20, 2)).astype(np.float32)
state = jnp.zeros(()), jnp.zeros(2), jnp.zeros(2)
for index, sample in enumerate(samples):
    state = observe(state, sample, index >= 5)

np.testing.assert_allclose(state[2] / state[0], samples[5:].var(axis=0), rtol=1e-4)
assert {device.platform for array in (first, *state) for device in array.devices()} == {"cpu"}
