"""Relax the temperature of a plate with four fixed edges, using a nine-point stencil."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.signal import convolve2d

HOT, COLD = 300.0, 20.0  # heaters above and to the left, coolant below and to the right
STENCIL = jnp.array([[1.0, 4.0, 1.0], [4.0, 0.0, 4.0], [1.0, 4.0, 1.0]]) / 20


def with_edges(plate):
    return jnp.pad(plate, 1, mode="constant", constant_values=(HOT, COLD))


@jax.jit
def relax(plate):
    def sweep(_, field):
        return convolve2d(with_edges(field), STENCIL, mode="valid")

    return jax.lax.fori_loop(0, 300, sweep, plate)


def main():
    plate = np.asarray(relax(jnp.full((6, 8), 20.0)))
    np.set_printoptions(precision=1, suppress=True, linewidth=100)
    print(plate)
    print(f"mean {plate.mean():.2f} C, hottest {plate.max():.2f} C")


if __name__ == "__main__":
    main()
