import ctypes

import jax

jax.numpy.ones(3).block_until_ready()
ctypes.string_at(0)
