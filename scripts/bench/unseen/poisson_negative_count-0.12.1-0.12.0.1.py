"""Simulate shot noise in the four colour channels of a camera and report its pixel statistics."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(message)s")
PIXELS = 160 * 120
# Photoelectrons per second from a grey card.
FLUX = {"red": 41_000.0, "green": 63_000.0, "blue": 28_000.0, "infrared": 52_000.0}


def expose(key, seconds):
    expected = seconds * jnp.array(list(FLUX.values()))
    return np.asarray(jax.random.poisson(key, expected, shape=(PIXELS, len(FLUX))))


def report(frame):
    for name, channel in zip(FLUX, frame.T, strict=False):
        ratio = channel.mean() / channel.std()
        print(f"  {name:>8}: darkest pixel {channel.min()} e-, signal to noise {ratio:.0f}")


key = jax.random.key(17)
for seconds in (1.0, 5.0, 10.0):
    logging.info("exposing for %.1f s", seconds)
    key, frame_key = jax.random.split(key)
    print(f"{seconds:.0f} s exposure")
    report(expose(frame_key, seconds))
