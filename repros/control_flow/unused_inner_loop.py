# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "A constant while_loop with an unused inner loop segfaults the compiler"
# url = "https://github.com/jax-ml/jax/issues/33348"
# related = ["https://github.com/eclipse-qrisp/Qrisp/issues/309"]
# standing = "reproduced"
# cause = "jax"
# tags = ["while_loop"]
# expect = [{ jax = "0.4.29..0.8.0", outcome = "crash", kind = "SIGSEGV" }]
# ///
"""Overdrawn accounts are written off. An audit runs inside that loop, and nobody reads it.

It takes a while_loop over constants, whose body returns a constant and holds a loop of no use.
The crash comes before any XLA pass, while the module is converted from MLIR to HLO:
XlaBuilder::While asks for the shape of a loop computation that is not there. Our guess is that
simplifying the module left a loop in a form that the converter cannot build. Upgrading cures it.
"""

from typing import Any

import jax
import jax.numpy as jnp

ACCOUNTS = 5


class Ledger:
    def __init__(self) -> None:
        self.limits = jnp.array([0] * ACCOUNTS)

    def is_overdrawn(self, balances: Any) -> Any:
        return jnp.any(balances != self.limits)

    def write_off(self, balances: Any) -> Any:
        jax.lax.scan(lambda seen, _: (seen, None), 0, None, length=ACCOUNTS)
        return jnp.full(ACCOUNTS, 0)


@jax.jit
def open_books() -> Any:
    ledger = Ledger()
    return jax.lax.while_loop(ledger.is_overdrawn, ledger.write_off, ledger.limits)


assert open_books().tolist() == [0] * ACCOUNTS
