"""Find the dominant modes of a vibrating beam by dynamic mode decomposition of sensor runs."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platform_name", "cpu")
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
SENSORS, SAMPLES, DT = 12, 400, 0.005
rng = np.random.default_rng(3)


def record(gain):
    t = np.arange(SAMPLES) * DT
    place = np.linspace(0.1, 0.9, SENSORS)[:, None]
    waves = sum(np.sin(m * np.pi * place - 2 * np.pi * 7 * m * t) / m for m in (1, 2))
    return jnp.asarray(gain * (waves + rng.normal(0, 0.02, waves.shape)), jnp.float32)


@jax.jit
def frequencies(signal):
    signal = signal / signal.std()
    before, after = signal[:, :-1], signal[:, 1:]
    propagator = after @ before.T @ jnp.linalg.inv(before @ before.T)
    modes = jnp.linalg.eigvals(propagator)
    strongest = modes[jnp.argsort(-jnp.abs(modes))[:4]]
    return jnp.sort(jnp.abs(jnp.angle(strongest)) / (2 * jnp.pi * DT))[::2]


for run, gain in enumerate([1.0, 0.5, 0.0, 2.0]):
    logging.info("analysing run %d", run)
    print(f"run {run}: {np.round(np.asarray(frequencies(record(gain))), 1)} Hz", flush=True)
