"""Measure the flux of a simulated star under seeded read noise.

https://github.com/GalSim-developers/JAX-GalSim/issues/129
"""

import jax
import jax.numpy as jnp

rows, columns = jnp.mgrid[-16:17, -16:17]
radius = jnp.hypot(rows, columns)
star = 40.0 * jnp.exp(-(radius**2) / 8.0)
print(f"true flux {star.sum():.2f}")


@jax.jit
def measure(key: jax.Array) -> jax.Array:
    frame = star + 100.0 + 5.0 * jax.random.normal(key, star.shape)
    sky = jnp.mean(frame, where=radius > 12)
    return jnp.sum(frame - sky, where=radius < 7)


for number, key in enumerate(jax.random.split(jax.random.PRNGKey(2024), 3)):
    print(f"exposure {number}: flux {measure(key):.2f}")
