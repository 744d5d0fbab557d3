"""Measure the period of a table-driven scrambler from several seeds."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

logging.basicConfig(level=logging.INFO, format="%(name)s: %(message)s")
log = logging.getLogger("scrambler")

STATES = 1 << 16


def make_table(multiplier, increment):
    return jnp.asarray((multiplier * np.arange(STATES) + increment) % STATES, dtype=jnp.int32)


@jax.jit
def period(table, seed):
    def not_back(carry):
        return carry[0] != seed

    def advance(carry):
        state, ticks = carry
        return table[state], ticks + 1

    return lax.while_loop(not_back, advance, (table[seed], 1))[1]


def main():
    full = 0
    for multiplier in (5, 13, 21, 29, 37, 45, 51, 61):
        periods = [int(period(make_table(multiplier, c), 7 * c)) for c in range(1, 64, 2)]
        log.info("multiplier %d: periods %d to %d", multiplier, min(periods), max(periods))
        full += periods.count(STATES)
    print("full-period tables:", full)


if __name__ == "__main__":
    main()
