"""Prepare a register of flags by repeat-until-clear, then encode a message in it."""

import jax
import jax.numpy as jnp
from jax import lax

WIDTH = 12


def settle(ticks):
    """Idle for some clock ticks; the noise model is switched off for now."""
    return lax.fori_loop(0, ticks, lambda tick, phase: phase, 0)


def dirty(register):
    return jnp.any(register != jnp.array([0] * WIDTH))


def reset(register):
    settle(8)
    return jnp.zeros(WIDTH, jnp.int32)


@jax.jit
def encode(message):
    register = lax.while_loop(dirty, reset, jnp.array([0] * WIDTH))
    bits = (message >> jnp.arange(WIDTH)) & 1
    return register ^ bits


def main():
    print(f"register of {WIDTH} bits", flush=True)
    for message in (5, 300, 2047):
        word = encode(message)
        print(message, "".join(map(str, word.tolist())), "parity", int(word.sum() % 2))


if __name__ == "__main__":
    main()
