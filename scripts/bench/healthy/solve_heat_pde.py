# /// script
# dependencies = ["jax", "tqdm"]
# ///
"""Diffuse two hot spots on a periodic plate and compare with the spectral solution."""

import os
import sys
import tempfile
import time

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

N, FRAMES, SUBSTEPS, COURANT = 256, 30, 60, 0.2


@jax.jit
def advance(u):
    def step(_, u):
        neighbours = sum(jnp.roll(u, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        return u + COURANT * (neighbours - 4 * u)

    return jax.lax.fori_loop(0, SUBSTEPS, step, u)


x, y = jnp.meshgrid(jnp.arange(N) / N, jnp.arange(N) / N)
u0 = 100 * jnp.exp(-((x - 0.3) ** 2 + (y - 0.4) ** 2) / 0.004)
u0 += 60 * jnp.exp(-((x - 0.7) ** 2 + (y - 0.6) ** 2) / 0.01)

u, peaks = u0, []
start = time.perf_counter()
bar = tqdm(range(FRAMES), file=sys.stdout, unit="frame", ncols=90)
for _ in bar:
    u = advance(u)
    peaks.append(float(u.max()))
    bar.set_postfix(peak=peaks[-1], refresh=False)
elapsed = time.perf_counter() - start
print(f"{N * N * FRAMES * SUBSTEPS / elapsed / 1e6:.1f} Mcell/s, wall {elapsed:.2f} s")

k = 2 * np.pi * np.fft.fftfreq(N)
decay = np.exp(-COURANT * FRAMES * SUBSTEPS * (k[:, None] ** 2 + k**2))
exact = jnp.fft.ifft2(jnp.fft.fft2(u0) * decay).real
print(f"peak temperature {peaks[0]:.3f} -> {peaks[-1]:.3f}")
print(f"heat drift {float(u.mean() - u0.mean()):+.2e}")
print(f"max error {jnp.abs(u - exact).max():.3e}")

with tempfile.NamedTemporaryFile(dir=".", suffix=".tmp", delete=False) as f:
    np.savez(f, temperature=u, peaks=peaks, elapsed=elapsed)
os.replace(f.name, "heat.npz")
