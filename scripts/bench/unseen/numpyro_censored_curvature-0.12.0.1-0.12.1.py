"""Laplace error bars for the mean life of bearings, most of which outlasted their test."""

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm

SCATTER = 4.0  # hours
failed_at = jnp.array([880.0, 893.0])
still_running_at = jnp.array([900.0, 900.0, 950.0, 1000.0, 1000.0, 1100.0])


def negative_log_likelihood(mean_life):
    failures = norm.logpdf(failed_at, mean_life, SCATTER).sum()
    survivors = norm.logcdf((mean_life - still_running_at) / SCATTER).sum()
    return -(failures + survivors)


precision = jax.jit(jax.grad(jax.grad(negative_log_likelihood)))


def report(candidate):
    information = precision(candidate)
    error = 1 / jnp.sqrt(information)
    print(f"mean life {candidate:5.0f} h: information {information:8.2f}, error bar {error:.2f} h")


for hours in (100.0, 250.0, 400.0, 550.0, 700.0):
    report(hours)
