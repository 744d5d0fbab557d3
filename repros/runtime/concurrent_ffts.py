# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Independent FFTs in one jit use up the thread pool and deadlock"
# url = "https://github.com/PyAutoLabs/PyAutoFit/issues/1530"
# related = ["https://github.com/openxla/xla/pull/46347"]
# standing = "reproduced"
# cause = "jax"
# family = "kernels that use up the thread pool"
# tags = ["fft", "thread-pool"]
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.11.1..0.11.2", outcome = "hang", kind = "deadlock" }]
#
# [tool.jaxrepro.configs.single_threaded_eigen]
# role = "workaround"
# about = "each FFT keeps to one thread"
# env = { XLA_FLAGS = "--xla_cpu_multi_thread_eigen=false" }
# releases = "0.11.1..0.11.2"
# otherwise = "nothing to work around here"
#
# [[tool.jaxrepro.signs]]
# diagnosis = "pool-held-by-fft"
# says = "FFT kernels have split their work into tasks and wait for them, while they hold the threads of the pool that would run those tasks."
# kinds = ["deadlock", "waiting"]
# native = ["ducc0::.*latch::wait"]
# ///
"""One jit transforms several images, none of which depends on another.

The runtime starts each FFT on a worker of its thread pool. The FFT library splits a large transform
into tasks for that same pool, and blocks until they are done. Once every worker is inside an FFT,
none is left to run the tasks. Earlier releases kept an FFT that started on a worker to one thread;
our guess is that the deadlock came with the change that lifted this limit.

--xla_cpu_multi_thread_eigen=false cures it.
"""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["PJRT_NPROC"] = "2"
import jax
import jax.numpy as jnp
import numpy as np

SIDE = 512
spectra = jax.jit(lambda images: [jnp.fft.rfft2(image) for image in images])
images = [jax.device_put(np.ones((SIDE, SIDE), np.float32)) for _ in range(32)]
for _ in range(3):
    for spectrum in spectra(images):
        assert np.asarray(spectrum)[0, 0] == SIDE**2
