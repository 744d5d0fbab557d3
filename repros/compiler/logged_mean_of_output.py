# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Logging the mean of a returned activation fails to compile"
# family = "YNNPACK fusions"
# tags = ["callback", "fusion"]
# standing = "reproduced"
# cause = "jax"
#
# [tool.jaxrepro.configs.default]
# expect = [{ jax = "0.10.2..", outcome = "error", kind = "JaxRuntimeError" }]
#
# [tool.jaxrepro.configs.ynn_fusion_off]
# about = "do not hand fusions to YNNPACK"
# role = "workaround"
# env = { XLA_FLAGS = "--xla_cpu_experimental_ynn_fusion_type=" }
# releases = "0.8.1.."
# ///
"""A layer returns its tanh, and hands the mean of that to a debug.callback.

XLA's compiler stops on an internal check: the tanh "is live and cannot be removed". Turning off
YNNPACK's fusions cures it, so our guess is that the pass which fuses the tanh into the sum overlooks
its other user. It compiles if the mean is returned instead. We know of no report.
"""

import jax
import jax.numpy as jnp
import numpy as np

means: list[float] = []


@jax.jit
def layer(inputs: jax.Array) -> jax.Array:
    active = jnp.tanh(inputs)
    jax.debug.callback(lambda mean: means.append(float(np.asarray(mean))), active.mean())
    return active


outputs = layer(np.full((128, 128), 0.5, np.float32))
jax.effects_barrier()
np.testing.assert_allclose(outputs, np.tanh(0.5), rtol=1e-4)
np.testing.assert_allclose(means, [np.tanh(0.5)], rtol=1e-3)
