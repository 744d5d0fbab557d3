"""Score each day's click log on two devices and report the mean predicted rate."""

import gc
import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(message)s")
FEATURES = 32


def load_day(day):
    block = np.random.default_rng(day).normal(size=(1024, FEATURES)).astype(np.float32)
    return {"events": np.tile(block, (640, 1)), "bias": -2.0 + 0.05 * day}


def score_day(day, weights):
    log = load_day(day)

    def mean_rate(events):
        rates = jax.nn.sigmoid(events @ weights + log["bias"])
        return jax.lax.pmean(rates.mean(), "replica")

    sample = log["events"][::321][:2000].reshape(2, -1, FEATURES).copy()
    return float(jax.pmap(mean_rate, axis_name="replica")(sample)[0])


weights = jnp.linspace(-0.2, 0.2, FEATURES)
for day in range(16):
    logging.info("scoring day %d", day)
    print(f"day {day:2d}: click rate {score_day(day, weights):.4f}")
    gc.collect()
