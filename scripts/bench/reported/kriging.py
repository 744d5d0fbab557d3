"""Interpolate the water table between boreholes with a Gaussian process.

https://github.com/lanl/scico/issues/539
"""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_factor, cho_solve


def covariance(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.exp(-jnp.abs(a[:, None] - b[None, :]) / 3.0)


boreholes = jnp.array([0.0, 1.5, 2.2, 4.0, 6.5, 7.1, 9.0])
depths = jnp.array([12.1, 11.4, 11.6, 10.2, 9.1, 9.3, 8.0])
wanted = jnp.array([1.0, 3.0, 5.0, 8.0])

factor = cho_factor(covariance(boreholes, boreholes) + 0.01 * jnp.eye(len(boreholes)))
weights = cho_solve(factor, depths - depths.mean())
estimates = depths.mean() + covariance(wanted, boreholes) @ weights
for place, depth in zip(wanted, estimates, strict=True):
    print(f"km {place:.0f}: {depth:.3f} m")
