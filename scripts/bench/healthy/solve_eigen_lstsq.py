"""Find an anharmonic oscillator's energy levels and fit a curve to them by least squares."""

import json
import os
import time
from contextlib import contextmanager

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg

timings = {}


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    timings[name] = time.perf_counter() - start
    print(f"[{name}] {timings[name] * 1e3:.2f} ms")


print(f"{time.strftime('%Y-%m-%d %H:%M:%S')} process {os.getpid()} using {jax.devices()[0]!r}")
n = 600
x = jnp.linspace(-10, 10, n)
dx = 20 / (n - 1)
kinetic = (2 * jnp.eye(n) - jnp.eye(n, k=1) - jnp.eye(n, k=-1)) / (2 * dx**2)
hamiltonian = kinetic + jnp.diag(x**2 / 2 + 0.02 * x**4)

with timed("eigh"):
    energies, states = jax.block_until_ready(jnp.linalg.eigh(hamiltonian))
levels, states = energies[:12], states[:, :12]
print("lowest levels:", levels)
print("orthogonality error:", jnp.abs(states.T @ states - jnp.eye(12)).max())
reference = scipy.linalg.eigvalsh(np.asarray(hamiltonian, dtype=np.float64))[:12]
print(f"largest difference from scipy: {np.abs(levels - reference).max():.1e}")

with timed("lstsq"):
    design = jnp.vander(jnp.arange(12) + 0.5, 3)
    coef, rss, rank, singular = jax.block_until_ready(jnp.linalg.lstsq(design, levels))
print(f"fit {coef!r}, rank {rank}, rss {rss[0]:.3g}, condition {singular[0] / singular[-1]:.1f}")

np.save("densities.npy", states**2 / dx)
with open("levels.json", "w") as f:
    json.dump({"levels": levels.tolist(), "fit": coef.tolist(), "timings": timings}, f, indent=1)
