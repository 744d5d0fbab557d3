"""Fit the absorption of three filters from the light that they let through."""

import logging

import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(message)s")
log = logging.getLogger("fit")

THICKNESS = jnp.array([0.5, 1.0, 2.0])
MEASURED = jnp.array([0.70, 0.45, 0.12])


@jax.jit
def propagate(wavelengths, absorption):
    depth = absorption * THICKNESS
    return wavelengths, jnp.exp(-depth), 4.343 * depth


def loss(absorption, wavelengths):
    wavelengths, transmitted, _decibels = propagate(wavelengths, absorption)
    return jnp.sum((transmitted - MEASURED) ** 2)


def main():
    wavelengths = jnp.array([450.0, 550.0, 650.0])
    absorption = jnp.full(3, 0.3)
    for step in range(40):
        value, grads = jax.value_and_grad(loss)(absorption, wavelengths)
        absorption -= 0.2 * grads
        if step % 8 == 0:
            log.info("step %2d loss %.5f |grad| %.4f", step, value, jnp.linalg.norm(grads))
    for nm, alpha in zip(wavelengths, absorption, strict=False):
        print(f"{nm:.0f} nm: {alpha:.3f} per mm")


if __name__ == "__main__":
    main()
