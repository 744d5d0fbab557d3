"""Find how far each of several joints, held by three bars, moves under its load.

https://github.com/probml/dynamax/issues/389
"""

import jax
import jax.numpy as jnp


@jax.jit
def displacements(angles: jax.Array, loads: jax.Array) -> jax.Array:
    directions = jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=-1)
    stiffness = 200.0 * jnp.einsum("jba,jbc->jac", directions, directions)
    return jnp.linalg.solve(stiffness, loads)


angles = jnp.radians(jnp.array([20.0, 75.0, 140.0]) + 6.0 * jnp.arange(7)[:, None])
loads = jnp.stack([jnp.linspace(-3.0, 3.0, 7), jnp.full(7, -10.0)], axis=1)
distances = jnp.linalg.norm(displacements(angles, loads), axis=1)
print(f"joint {distances.argmax()} moves most: {1000 * distances.max():.2f} mm")
