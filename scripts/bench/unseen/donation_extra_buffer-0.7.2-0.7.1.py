"""Turn a modelled sonar survey into decibels, relative to its calibration targets."""

import logging
from functools import partial

import jax
import jax.numpy as jnp

logging.basicConfig(level=logging.INFO, format="%(name)s: %(message)s")
log = logging.getLogger("sonar")

PINGS, BINS = 16_000, 8192
TARGETS = [(120, 300), (4000, 2500), (9000, 40), (12_500, 7000), (15_900, 5100)]


@jax.jit
def modelled_echoes(gain):
    ping = jnp.arange(PINGS, dtype=jnp.float32)[:, None]
    distance = jnp.arange(BINS, dtype=jnp.float32)[None, :]
    return gain * (2 + ping / PINGS) / (1 + distance / 200)


@partial(jax.jit, donate_argnames="echoes")
def calibrate(echoes, targets):
    level = jnp.log(echoes)

    def add_target(i, total):
        return total + level[targets[i, 0], targets[i, 1]]

    reference = jax.lax.fori_loop(0, len(targets), add_target, 0.0) / len(targets)
    return (level - reference) * (10 / jnp.log(10.0))


def main():
    log.info("modelling %d pings", PINGS)
    survey = modelled_echoes(35.0).block_until_ready()
    log.info("calibrating against %d targets", len(TARGETS))
    survey = calibrate(survey, jnp.array(TARGETS))
    for ping in (0, PINGS // 2, PINGS - 1):
        print(f"ping {ping}: near {survey[ping, 10]:.2f} dB, far {survey[ping, 8000]:.2f} dB")


if __name__ == "__main__":
    main()
