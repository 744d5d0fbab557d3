"""Compute many satellites' orbital energy in double precision, one at a time to save memory."""

import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"
os.environ["JAX_ENABLE_X64"] = "1"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("orbits")
MU = 398600.4418
by_satellite = NamedSharding(Mesh(np.array(jax.devices()), ("sat",)), P("sat"))


def elements(state):
    r, v = state[:3], state[3:]
    energy = v @ v / 2 - MU / jnp.linalg.norm(r)
    return jnp.array([energy, -MU / (2 * energy)])


@jax.jit
def survey(states):
    table = jax.lax.map(elements, states)
    return jax.lax.with_sharding_constraint(table, by_satellite)


rng = np.random.default_rng(6)
states = np.array([7000.0, 0, 0, 0, 7.5, 0]) + rng.normal(size=(48, 6)) * [
    50,
    50,
    50,
    0.1,
    0.1,
    0.1,
]
log.info("%d satellites on %d devices", len(states), jax.device_count())
table = np.asarray(survey(jax.device_put(states, by_satellite)))
print(f"mean energy {table[:, 0].mean():.6f} km2/s2")
print(f"semi-major axes from {table[:, 1].min():.1f} to {table[:, 1].max():.1f} km")
