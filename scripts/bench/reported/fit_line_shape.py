"""Fit the width of a spectral line whose profile is normalised by quadrature.

https://github.com/kirkegaardlab/deeptangle/pull/15
"""

import jax
import jax.numpy as jnp

detuning = jnp.linspace(-8.0, 8.0, 801)


def profile(width: float) -> jax.Array:
    height = 1.0 / (width**2 + detuning**2)
    return height / jnp.trapz(height, detuning)


measured = profile(1.3) + 0.002 * jnp.sin(9.0 * detuning)


@jax.jit
def improve(width: float) -> jax.Array:
    slope = jax.grad(lambda w: jnp.sum((profile(w) - measured) ** 2))(width)
    return width - 0.05 * slope


width = 0.7
for _ in range(200):
    width = improve(width)
print(f"half width {width:.4f}")
