"""Track stochastic volatility with a bootstrap particle filter."""

import os
import tempfile
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp
from jax.scipy.stats import norm

jax.config.update("jax_threefry_partitionable", True)
PARTICLES, DAYS, PHI, SIGMA = 4000, 250, 0.95, 0.3

rng = np.random.default_rng(2)
truth = np.zeros(DAYS)
for t in range(1, DAYS):
    truth[t] = PHI * truth[t - 1] + SIGMA * rng.normal()
returns = np.exp(truth / 2) * rng.normal(size=DAYS)


def assimilate(particles, inputs):
    key, observed = inputs
    k1, k2 = jax.random.split(key)
    particles = PHI * particles + SIGMA * jax.random.normal(k1, particles.shape)
    logw = norm.logpdf(observed, scale=jnp.exp(particles / 2))
    w = jax.nn.softmax(logw)
    positions = (jnp.arange(PARTICLES) + jax.random.uniform(k2)) / PARTICLES
    parents = jnp.minimum(jnp.searchsorted(jnp.cumsum(w), positions), PARTICLES - 1)
    return particles[parents], (w @ particles, 1 / (w @ w), logsumexp(logw) - np.log(PARTICLES))


@jax.jit
def run_filter(key):
    return jax.lax.scan(assimilate, jnp.zeros(PARTICLES), (jax.random.split(key, DAYS), returns))[1]


print("devices:", jax.devices())
for seed in range(3):
    start = time.perf_counter()
    means, ess, loglik = jax.device_get(run_filter(jax.random.PRNGKey(seed)))
    took = time.perf_counter() - start
    print(f"seed {seed}: log-likelihood {loglik.sum():.3f}, min ESS {ess.min():.0f} [{took:.3f} s]")

print("RMSE of the filtered state:", np.sqrt(np.mean((means - truth) ** 2)))
with tempfile.TemporaryDirectory(prefix="filter-") as scratch:
    path = os.path.join(scratch, "filtered.npz")
    np.savez(path, means=means, ess=ess)
    print(f"staged {os.path.getsize(path)} bytes at {path}")
