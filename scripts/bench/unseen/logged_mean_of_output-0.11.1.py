# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Expose a stack of photographs through a response curve, and report their brightness."""

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

HEIGHT, WIDTH = 240, 320


@jax.jit
def develop(radiance):
    picture = jnp.exp(-radiance)
    jax.debug.print("light through the negative: {:.1f}", jnp.sum(picture))
    return picture


def scene(rng, stop):
    ramp = np.linspace(0.1, 2.0, WIDTH) * np.ones((HEIGHT, 1))
    return (2.0**stop * ramp * rng.uniform(0.9, 1.1, ramp.shape)).astype(np.float32)


def main():
    rng = np.random.default_rng(11)
    negatives = [develop(scene(rng, stop)) for stop in tqdm(range(-2, 3), desc="developing")]
    contrast = [float(np.ptp(np.asarray(negative))) for negative in negatives]
    print("contrast by stop:", np.round(contrast, 3))
    print("best stop:", int(np.argmax(contrast)) - 2)


if __name__ == "__main__":
    main()
