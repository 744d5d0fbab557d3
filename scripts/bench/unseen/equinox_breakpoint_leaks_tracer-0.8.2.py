# /// script
# dependencies = ["jax", "equinox"]
# ///
"""Simulate predator and prey in several habitats, with a debugger ready for negative counts."""

import os

os.environ["EQX_ON_ERROR"] = "breakpoint"
os.environ["EQX_ON_ERROR_BREAKPOINT_FRAMES"] = "60"

import equinox as eqx
import jax.numpy as jnp
from jax import lax


def running(state):
    return state[0] < 200


def advance(state):
    tick, (hares, lynx) = state
    change = jnp.array([hares * (1.1 - 0.4 * lynx), lynx * (0.1 * hares - 0.4)])
    animals = state[1] + 0.01 * change
    return tick + 1, eqx.error_if(animals, (animals < 0).any(), "negative population")


@eqx.filter_jit
def forecast(start):
    return lax.while_loop(running, advance, (0, start))[1]


@eqx.filter_jit
def forecast_after_cull(start, share):
    culled = start * jnp.array([1.0, 1.0 - share])
    return lax.while_loop(running, advance, (0, culled))[1]


census = jnp.array([10.0, 4.0])
print("left alone:", forecast(census))
for share in (0.1, 0.3):
    print(f"after a cull of {share:.0%}:", forecast_after_cull(census, share))
