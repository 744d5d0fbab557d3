"""Summarise the borehole water levels that a Fortran groundwater model has written."""

import logging
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("boreholes")

WELLS, DAYS = 7, 3650


def write_model_output(path):
    rng = np.random.default_rng(2)
    depth = np.linspace(12, 90, WELLS)[:, None]
    levels = depth + 2 * np.sin(np.arange(DAYS) / 58) + rng.normal(0, 0.3, (WELLS, DAYS))
    np.save(path, np.asfortranarray(levels, np.float32))


def open_levels(path):
    return jnp.from_dlpack(np.load(path, mmap_mode="c"))


@jax.jit
def statistics(levels):
    return levels.mean(axis=1), levels.min(axis=1), levels.max(axis=1)


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "levels.npy"
        write_model_output(path)
        levels = open_levels(path)
        log.info("read %d wells over %d days", *levels.shape)
        for well, (mean, low, high) in enumerate(zip(*statistics(levels), strict=True)):
            print(f"well {well}: {mean:.1f} m, from {low:.1f} to {high:.1f}")


if __name__ == "__main__":
    main()
