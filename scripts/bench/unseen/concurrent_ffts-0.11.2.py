"""Blur simulated sky maps in twelve filters, each with its own point spread function."""

import logging
import os

os.environ["PJRT_NPROC"] = "2"

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.signal import fftconvolve

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
FILTERS = [f"F{wavelength}" for wavelength in range(400, 1000, 50)]


def gaussian(width):
    profile = np.exp(-0.5 * (np.arange(-16, 17) / width) ** 2)
    return jnp.asarray(np.outer(profile, profile) / profile.sum() ** 2, jnp.float32)


@jax.jit
def observe(sky, optics):
    return jax.tree.map(lambda image, psf: fftconvolve(image, psf, mode="same"), sky, optics)


rng = np.random.default_rng(4)
optics = {name: gaussian(1.5 + 0.3 * rank) for rank, name in enumerate(FILTERS)}
for field in range(8):
    sky = {name: jnp.asarray(rng.random((608, 736), np.float32)) for name in FILTERS}
    logging.info("observing field %d", field)
    seen = observe(sky, optics)
    print(f"field {field}: contrast {np.mean([np.std(image) for image in seen.values()]):.4f}")
