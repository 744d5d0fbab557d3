# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A chain of lookups takes very long to compile"
# url = "https://github.com/jax-ml/jax/issues/32704"
# standing = "reproduced"
# cause = "jax"
# operations = ["gather"]
# tags = ["compile"]
# costs = [{ jax = "0.7.1..0.12.0.1", kind = "slowdown", metric = "compile_cpu_s", ratio = 6, control = "0.7.0" }]
# ///
"""A batch of words is read by an automaton, letter by letter, in a loop that is unrolled.

Each lookup's index is the result of the one before. Compile time grows so fast with the length of
that chain that with a few more letters it looks like a hang. Our guess is that XLA's fusion emitters
emit each index again for every use.
"""

import os
import time

os.environ["JAX_PLATFORMS"] = "cpu"
import jax
import jax.numpy as jnp
import numpy as np

DIVISOR, DIGITS = 37, 7
NEXT_REMAINDER = np.add.outer(10 * np.arange(DIVISOR), np.arange(10)) % DIVISOR


@jax.jit
def remainders(transitions: jax.Array, words: jax.Array) -> jax.Array:
    state = jnp.zeros(words.shape[1], jnp.int32)
    for letters in words:
        state = transitions[state, letters]
    return state


numbers = np.random.default_rng(0).integers(0, 10**DIGITS, 5000)
words = np.array([numbers // 10**place % 10 for place in reversed(range(DIGITS))])
lowered = remainders.lower(NEXT_REMAINDER, words)
began = time.process_time()
compiled = lowered.compile()
print(f"METRIC compile_cpu_s={time.process_time() - began}")
np.testing.assert_array_equal(compiled(NEXT_REMAINDER, words), numbers % DIVISOR)
