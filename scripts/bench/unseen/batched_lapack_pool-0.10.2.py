# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Compute minimum-variance portfolios for many covariance scenarios in each of six markets."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

MARKETS = ["us", "uk", "japan", "india", "brazil", "canada"]
SCENARIOS, ASSETS, DAYS = 400, 32, 64
rng = np.random.default_rng(8)


def scenarios():
    returns = rng.normal(0, 0.01, (SCENARIOS, DAYS, ASSETS)).astype(np.float32)
    return jnp.asarray(returns.transpose(0, 2, 1) @ returns / DAYS)


def largest_position(covariance, shrinkage):
    shrunk = covariance + shrinkage * jnp.eye(ASSETS)
    weights = jnp.linalg.solve(shrunk, jnp.ones(ASSETS))
    return jnp.max(weights / weights.sum())


@jax.jit
def concentration(book, shrinkage):
    per_scenario = jax.vmap(largest_position, in_axes=(0, None))
    return jax.tree.map(lambda stack: per_scenario(stack, shrinkage).mean(), book)


book = {market: scenarios() for market in MARKETS}
rows = []
for shrinkage in tqdm(np.geomspace(1e-6, 1e-3, 60), desc="shrinkage"):
    rows.append(jax.device_get(concentration(book, float(shrinkage))))
for market in MARKETS:
    print(f"{market:>7}: {rows[0][market]:.3f} -> {rows[-1][market]:.3f}")
