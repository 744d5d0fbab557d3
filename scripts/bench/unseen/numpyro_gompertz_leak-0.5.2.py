"""Fit an aquifer's transmissivity and storativity to a pumping test with the Theis solution."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import exp1

jax.config.update("jax_check_tracer_leaks", True)
logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
log = logging.getLogger("pumptest")

PUMP_RATE = 0.012  # m^3/s
DISTANCE = 30.0  # m
seconds = np.array([120, 300, 600, 1200, 2400, 4800, 9600], np.float32)
observed = np.array([0.48, 0.85, 1.16, 1.48, 1.81, 2.14, 2.47], np.float32)


def drawdown(transmissivity, storativity, t):
    u = DISTANCE**2 * storativity / (4 * transmissivity * t)
    return PUMP_RATE / (4 * jnp.pi * transmissivity) * exp1(u)


@jax.jit
def misfit(transmissivity, storativity):
    return jnp.sqrt(jnp.mean((drawdown(transmissivity, storativity, seconds) - observed) ** 2))


def main():
    log.info("%d readings at %.0f m from the well", len(seconds), DISTANCE)
    trials = [
        (float(misfit(t, s)), t, s)
        for t in (1e-3, 1.5e-3, 2e-3, 3e-3)
        for s in (1e-4, 2e-4, 3e-4, 4e-4)
    ]
    error, t, s = min(trials)
    print(f"T = {t:.4f} m^2/s, S = {s:.4f}, rms error {error:.3f} m")


main()
