"""Drawdown around a pumped well by the Theis solution, from the casing out to the far field."""

import logging

import jax
import jax.numpy as jnp
from jax.scipy.special import expi

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
PUMPING, TRANSMISSIVITY, STORAGE = 1200.0, 900.0, 2e-5


@jax.jit
def drawdown(radius, days):
    u = radius**2 * STORAGE / (4 * TRANSMISSIVITY * days)
    return PUMPING / (4 * jnp.pi * TRANSMISSIVITY) * -expi(-u)


radii = jnp.geomspace(0.1, 30_000.0, 40)
days = jnp.array([1.0, 7.0, 30.0, 180.0, 365.0])
logging.info("computing %d radii at %d times", radii.size, days.size)
metres = drawdown(radii[None, :], days[:, None])

for day, profile in zip(days.tolist(), metres, strict=False):
    reach = radii[profile > 0.1].max()
    print(f"day {day:3.0f}: {profile[0]:.2f} m at the well, 10 cm out to {reach:.0f} m")
