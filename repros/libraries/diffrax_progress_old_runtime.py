# /// script
# dependencies = ["jax", "numpy", "diffrax"]
#
# [tool.jaxrepro]
# title = "A diffrax progress meter segfaults on the runtime from before thunks"
# url = "https://github.com/patrick-kidger/diffrax/issues/627"
# standing = "reproduced"
# cause = "jax"
# tags = ["diffrax", "callback", "thunks"]
# releases = "0.4.38..0.6.2"
# otherwise = "the older runtime is gone, or the release is long before the fault"
#
# [tool.jaxrepro.configs.default]
# env = { XLA_FLAGS = "--xla_cpu_use_thunk_runtime=false" }
# expect = [{ jax = "0.6.0", outcome = "crash", kind = "SIGSEGV" }]
#
# [tool.jaxrepro.configs.default_runtime]
# role = "control"
# about = "the same solve without the flag"
# ///
"""A cup of tea cools while a progress meter prints, on the older CPU runtime.

That runtime is what users of diffrax were told to choose, as it runs small loops faster. The meter
prints from host callbacks. These had moved to XLA's foreign function interface, and our guess is
that the older runtime does not give them the context that they read. The process dies in native
code, as it does for a plain pure_callback. The same solve works on the default runtime.
"""

import sys

import jax.numpy as jnp
import numpy as np

try:
    import diffrax
except (ImportError, AttributeError, TypeError) as error:
    print("the diffrax of this date cannot be imported:", error)
    sys.exit(77)

cooling = diffrax.ODETerm(lambda t, degrees, room: (room - degrees) / 2)
solution = diffrax.diffeqsolve(
    cooling,
    diffrax.Euler(),
    0.0,
    3.0,
    1.0,
    jnp.float32(84),
    20.0,
    progress_meter=diffrax.TextProgressMeter(),
)
np.testing.assert_allclose(solution.ys, [20 + 64 / 2**3])
