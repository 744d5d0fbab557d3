# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Summarise a night's telescope exposures, by peak for bright ones and by mean for faint ones."""

import gc

import jax.numpy as jnp
import numpy as np
from jax import lax
from tqdm import trange

HEIGHT, WIDTH, EXPOSURES = 3072, 4096, 24


def read_exposure(number):
    row = np.random.default_rng(number).poisson(80 + 3 * number, WIDTH).astype(np.float32)
    return jnp.asarray(np.tile(row, (HEIGHT, 1)))


def summarise(number):
    pixels = read_exposure(number)
    bright = pixels[0].mean() > 110
    summary = lax.cond(
        bright,
        lambda gain: gain * pixels[:64].max(),
        lambda gain: gain * pixels[:64].mean(),
        1.5,
    )
    return float(summary)


levels = []
for number in trange(EXPOSURES):
    levels.append(summarise(number))
    gc.collect()
print("electrons per pixel:", np.round(levels).tolist())
