# /// script
# dependencies = ["jax", "tqdm"]
# ///
"""Fit a robust regression line with adaptive random-walk Metropolis."""

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

jax.config.update("jax_threefry_partitionable", True)
rng = np.random.default_rng(8)
x = rng.uniform(-2, 2, 300)
y = 0.5 + 1.8 * x + 0.6 * rng.standard_t(4, 300)


def log_posterior(theta):
    z = (y - theta[0] - theta[1] * x) * jnp.exp(-theta[2])
    return jnp.sum(-2.5 * jnp.log1p(z**2 / 4) - theta[2]) - jnp.sum(theta**2) / 50


@jax.jit
def run_block(key, theta, scale):
    def step(carry, key):
        theta, logp = carry
        k1, k2 = jax.random.split(key)
        proposal = theta + scale * jax.random.normal(k1, theta.shape)
        logp_new = jax.vmap(log_posterior)(proposal)
        ok = jnp.log(jax.random.uniform(k2, logp.shape)) < logp_new - logp
        theta = jnp.where(ok[:, None], proposal, theta)
        return (theta, jnp.where(ok, logp_new, logp)), (theta, ok)

    init = (theta, jax.vmap(log_posterior)(theta))
    (theta, _), (trace, ok) = jax.lax.scan(step, init, jax.random.split(key, 100))
    return theta, trace, ok.mean()


theta, scale, kept = jnp.zeros((16, 3)), 0.3, []
bar = tqdm(jax.random.split(jax.random.PRNGKey(0), 20), desc="warmup")
for block, key in enumerate(bar):
    theta, trace, rate = run_block(key, theta, scale)
    if block < 8:
        scale *= float(jnp.exp(2 * (rate - 0.3)))
    else:
        bar.set_description("sample", refresh=False)
        kept.append(np.asarray(trace))
    bar.set_postfix(accept=f"{rate:.2f}", scale=scale)

samples = np.concatenate(kept).reshape(-1, 3)
print(f"{len(samples)} draws with proposal scale {scale:.4f}")
print("posterior mean:", samples.mean(axis=0))
print("90% interval:\n", np.percentile(samples, [5, 95], axis=0))
np.savetxt("posterior.csv", samples[::50], delimiter=",", header="intercept,slope,log_scale")
