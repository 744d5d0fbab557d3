"""Newton's method for a beta model of seed germination rates, from a symmetric first guess."""

import logging

import jax
import jax.numpy as jnp
from jax.scipy.stats import beta

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
rates = jnp.array([0.42, 0.61, 0.55, 0.78, 0.36, 0.69, 0.51, 0.83, 0.47, 0.64, 0.29, 0.72])


def misfit(shape):
    return -beta.logpdf(rates, shape[0], shape[1]).sum()


@jax.jit
def newton(shape):
    curvature = jax.hessian(misfit)(shape)
    return shape - jnp.linalg.solve(curvature, jax.grad(misfit)(shape)), curvature


shape = jnp.array([3.0, 3.0])
logging.info("fitting %d trays", len(rates))
for iteration in range(4):
    shape, curvature = newton(shape)
    errors = jnp.sqrt(jnp.diag(jnp.linalg.inv(curvature)))
    print(f"{iteration}: a={shape[0]:.2f} b={shape[1]:.2f} +- {errors[0]:.2f}, {errors[1]:.2f}")
print(f"log likelihood {-misfit(shape):.2f}")
