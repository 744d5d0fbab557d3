"""Fit a beta-binomial model to seed germination counts by gradient descent."""

import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.stats import betabinom

rng = np.random.default_rng(21)
sown = rng.integers(20, 60, 90)
sprouted = rng.binomial(sown, rng.beta(6.0, 3.0, len(sown)))
sown, sprouted = sown.astype(np.float32), sprouted.astype(np.float32)


def objective(log_shape, k, n):
    a, b = jnp.exp(log_shape)
    return -betabinom.logpmf(k, n, a, b).mean()


@jax.jit
def improve(log_shape, k, n):
    value, slope = jax.value_and_grad(objective)(log_shape, k, n)
    return log_shape - 0.2 * slope, value


started = time.perf_counter()
log_shape = np.log(np.array([4.0, 2.0], np.float32))
for _ in range(300):
    log_shape, value = improve(log_shape, sprouted, sown)
a, b = np.exp(log_shape)
print(f"alpha {a:.1f}, beta {b:.1f}, mean germination {a / (a + b):.2f}")
print(f"negative log likelihood per tray {float(value):.2f}")
print(f"fitted in {time.perf_counter() - started:.1f} s")
