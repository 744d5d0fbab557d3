"""Spread heat along rods of several metals, and report how warm the far end gets."""

import logging

import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("rods")

CELLS, LENGTH = 64, 0.5
DIFFUSIVITY = {"copper": 1.1e-4, "aluminium": 9.7e-5, "iron": 2.3e-5}


@jax.tree_util.register_pytree_node_class
class Field:
    def __init__(self, values, spacing):
        self.values = values
        self.spacing = spacing

    def tree_flatten(self):
        return (self.values,), (self.spacing,)

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children, *aux)


@jax.jit
def laplacian(field):
    padded = jnp.pad(field.values, 1, mode="edge")
    return (padded[2:] - 2 * padded[1:-1] + padded[:-2]) / field.spacing**2


def simulate(diffusivity):
    positions = jnp.linspace(0, LENGTH, CELLS)
    spacing = positions[1] - positions[0]

    @jax.jit
    def advance(heat):
        return heat + 0.1 * diffusivity * laplacian(Field(heat, spacing))

    heat = jnp.where(positions < 0.1, 300.0, 20.0)
    for _ in range(5000):
        heat = advance(heat)
    return heat


def main():
    for metal, diffusivity in DIFFUSIVITY.items():
        log.info("simulating %s", metal)
        print(f"{metal}: far end at {simulate(diffusivity)[-1]:.1f} C", flush=True)


if __name__ == "__main__":
    main()
