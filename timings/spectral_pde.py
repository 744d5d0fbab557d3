# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Two-dimensional turbulence by a pseudo-spectral method"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Fluid and weather codes alternate FFTs with pointwise complex arithmetic. The same Runge-Kutta
steps in numpy check the vorticity.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal

workload = Workload()
SIDE, STEPS, TIME_STEP, VISCOSITY = workload.size(128, 1024), 10, 0.004, 1e-4
ACROSS = np.fft.fftfreq(SIDE, 1 / SIDE).astype(np.float32)[:, None]
ALONG = np.fft.rfftfreq(SIDE, 1 / SIDE).astype(np.float32)


def midpoint_step(xp: Any, spectrum: Any) -> Any:
    across, along = xp.asarray(ACROSS), xp.asarray(ALONG)
    squared = across**2 + along**2

    def tendency(spectrum: Any) -> Any:
        stream = spectrum / xp.maximum(squared, 1)
        derivatives = [along * stream, -across * stream, across * spectrum, along * spectrum]
        u, v, by_x, by_y = xp.fft.irfft2(1j * xp.stack(derivatives))
        advection = xp.fft.rfft2(u * by_x + v * by_y) * (squared < (SIDE / 3) ** 2)
        return -advection - VISCOSITY * squared * spectrum

    return spectrum + TIME_STEP * tendency(spectrum + TIME_STEP / 2 * tendency(spectrum))


def evolve(spectrum: jax.Array) -> jax.Array:
    return jax.lax.fori_loop(0, STEPS, lambda _, each: midpoint_step(jnp, each), spectrum)


noise = np.fft.rfft2(normal(np.random.default_rng(0), SIDE, SIDE))
expected = start = np.complex64(noise * np.exp(-(ACROSS**2 + ALONG**2) / 50) * SIDE / 10)
found = np.asarray(workload.measure(evolve, start))
for _ in range(STEPS):
    expected = midpoint_step(np, expected)
assert abs(found - expected).max() < 0.01 * abs(expected - start).max()
