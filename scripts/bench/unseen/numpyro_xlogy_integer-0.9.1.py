"""Unmix a gamma-ray spectrum into two lines and a background by minimising Poisson deviance."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import xlogy

logging.basicConfig(level=logging.INFO, format="%(name)s %(message)s")
log = logging.getLogger("unmix")

kev = np.linspace(500, 1500, 128)
templates = np.stack(
    [np.exp(-0.5 * ((kev - line) / 25) ** 2) for line in (662, 1332)] + [np.exp(-kev / 700)]
).astype(np.float32)
counts = np.random.default_rng(6).poisson(np.array([40, 15, 20]) @ templates)


def deviance(log_activity, counts):
    expected = jnp.exp(log_activity) @ templates
    return jnp.mean(expected - xlogy(counts, expected))


@jax.jit
def descend(log_activity, counts):
    loss, slope = jax.value_and_grad(deviance)(log_activity, counts)
    return log_activity - 0.1 * slope, loss


log.info("%d counts in %d channels", counts.sum(), len(counts))
log_activity = jnp.full(3, 2.0)
for step in range(300):
    log_activity, loss = descend(log_activity, counts)
    if step % 100 == 0:
        log.info("step %d loss %.4f", step, loss)
for name, activity in zip(["Cs-137", "Co-60", "background"], np.exp(log_activity), strict=False):
    print(f"{name}: {activity:.1f}")
