# /// script
# dependencies = ["jax", "numpy", "flax"]
#
# [tool.jaxrepro]
# title = "vmap batches the weights that a flax loop inside a cond only reads"
# url = "https://github.com/google/flax/issues/4709"
# fix = "https://github.com/jax-ml/jax/commit/672ee47b0f9135bc93ed13310a6453a3afb3da13"
# related = ["https://github.com/google/flax/issues/4700"]
# standing = "reproduced"
# cause = "jax"
# operations = ["cond"]
# common_error = true
# tags = ["flax", "vmap", "scan"]
# releases = "0.4.36.."
# otherwise = "the flax of this date has no nnx.fori_loop"
# expect = [{ jax = "0.4.36..0.6.0", outcome = "error", kind = "ValueError" }]
# ///
"""Savers share one interest rate. Those who stay are paid for three years, in a loop in a cond.

nnx passes a module's state in and out of every transform, in case it changes. JAX's scan returned
a carry that it never wrote as a new value, so cond could not see that both branches give back the
same rate, and vmap selected between them per saver. A batched rate then breaks the promise of
in_axes=None, and the ValueError that says so is the bug. The fix makes such a carry a constant.
"""

import sys
from typing import Any

import jax.numpy as jnp
import numpy as np

try:
    from flax import nnx
except (ImportError, AttributeError, TypeError) as error:
    print("the flax of this date has no nnx, or cannot be imported:", error)
    sys.exit(77)
if not hasattr(nnx, "fori_loop"):
    print("the flax of this date has no nnx.fori_loop")
    sys.exit(77)

YEARS = 3


class Bank(nnx.Module):
    def __init__(self, rate: float) -> None:
        self.rate = nnx.Param(jnp.float32(rate))

    def pay_out(self, balance: Any) -> Any:
        return balance - 1

    def compound(self, balance: Any) -> Any:
        def one_year(_: Any, account: dict[str, Any]) -> dict[str, Any]:
            return account | {"balance": account["balance"] * (1 + account["bank"].rate.value)}

        return nnx.fori_loop(0, YEARS, one_year, {"bank": self, "balance": balance})["balance"]


@nnx.vmap(in_axes=(0, 0, None))
def settle(balance: Any, years_stayed: Any, bank: Bank) -> Any:
    return nnx.cond(years_stayed < YEARS, Bank.pay_out, Bank.compound, bank, balance)


settled = settle(jnp.array([8.0, 80.0, 16.0, 5.0]), jnp.array([3, 1, 9, 0]), Bank(0.5))
np.testing.assert_array_equal(settled, [27, 79, 54, 4])
