# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "With jit disabled, while_loop overwrites a numpy initial value"
# url = "https://github.com/jax-ml/jax/issues/27019"
# fix = "https://github.com/jax-ml/jax/pull/27059"
# standing = "reproduced"
# cause = "jax"
# operations = ["while"]
# tags = ["disable-jit"]
# expect = [{ jax = "..0.5.2", outcome = "fail" }]
# ///
"""A balance grows until it has doubled, and the deposit that it started from must stay as it was.

With jit disabled, while_loop handed its initial value to the body unconverted. An augmented
assignment, which only rebinds a JAX array, then writes into the caller's numpy array. The report
met this as a wrong value of jax.scipy.special.expi; here the loop is our own.
"""

from typing import Any

import jax
import numpy as np

deposit = np.array([64.0], np.float32)


def add_interest(balance: Any) -> Any:
    balance *= 1.5
    return balance


with jax.disable_jit():
    final = jax.lax.while_loop(lambda balance: balance[0] < 128, add_interest, deposit)
np.testing.assert_array_equal(final - deposit, [144 - 64])
