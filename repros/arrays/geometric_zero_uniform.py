# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "random.geometric returns the largest integer once in eight million"
# url = "https://github.com/jax-ml/jax/issues/38007"
# fix = "https://github.com/jax-ml/jax/commit/66cbb499c5aa8751dfce6d93c26295e136180043"
# standing = "reproduced"
# cause = "jax"
# tags = ["random"]
# operations = ["geometric"]
# expect = [{ jax = "..0.10.1", outcome = "fail" }]
# ///
"""Millions of players roll a die until it shows a six, and the longest wait is looked up.

It should be about a hundred rolls. The sampler divides the logarithm of a uniform by a constant.
One of a float32 uniform's 2**23 values is zero, so that player's wait is infinite, and is converted
to the largest int32.
"""

from typing import Any

import jax

TOWNS, PLAYERS = 32, 2**20


def longest_wait(key: Any) -> Any:
    return jax.random.geometric(key, 1 / 6, (PLAYERS,)).max()


record = int(jax.lax.map(longest_wait, jax.random.split(jax.random.PRNGKey(1), TOWNS)).max())
# By chance, any of them needs 300 rolls less than once in 1e16.
assert record < 300, f"a player rolled {record} times"
