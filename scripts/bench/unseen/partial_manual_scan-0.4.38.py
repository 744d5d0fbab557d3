"""Smooth the heart rates of a ward of patients, split over devices, and flag the high ones."""

import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.shard_map import shard_map
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("ward")

MINUTES, PATIENTS = 1440, 16


def smooth(pulses):
    def update(average, reading):
        average = 0.95 * average + 0.05 * reading
        return average, average

    return jax.lax.scan(update, jnp.full(pulses.shape[1], 70.0), pulses)[1]


def make_monitor():
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("data", "model"))
    spec = P(None, "data")
    return jax.jit(shard_map(smooth, mesh, spec, spec, check_rep=False, auto=frozenset({"model"})))


def main():
    rng = np.random.default_rng(6)
    pulses = rng.normal(rng.uniform(60, 110, PATIENTS), 8, (MINUTES, PATIENTS)).astype(np.float32)
    log.info("smoothing %d patients on %d devices", PATIENTS, jax.device_count())
    peaks = np.asarray(make_monitor()(pulses)).max(axis=0)
    for bed in np.flatnonzero(peaks > 100):
        print(f"bed {bed}: sustained {peaks[bed]:.0f} bpm")


if __name__ == "__main__":
    main()
