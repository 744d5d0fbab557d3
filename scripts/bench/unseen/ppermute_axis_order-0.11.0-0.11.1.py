"""Advect a pulse of dye around a circular channel that is split over a grid of devices."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 6)
logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")

mesh = Mesh(np.array(jax.devices()).reshape(2, 3), ("host", "chip"))
RING = ("chip", "host")
CELLS, STEPS = 48, 20


@jax.jit
@jax.shard_map(mesh=mesh, in_specs=P(RING), out_specs=P(RING))
def halo_step(dye):
    halo = jax.lax.ppermute(dye[-1:], RING, [(rank, (rank + 1) % 6) for rank in range(6)])
    return 0.2 * dye + 0.8 * jnp.concatenate([halo, dye[:-1]])


@jax.jit
def plain_step(dye):
    return 0.2 * dye + 0.8 * jnp.roll(dye, 1)


def simulate(step):
    dye = jnp.exp(-0.5 * (jnp.arange(CELLS) - 4.0) ** 2)
    for _ in range(STEPS):
        dye = step(dye).block_until_ready()
    return np.asarray(dye)


try:
    dye = simulate(halo_step)
except RuntimeError:
    logging.warning("no halo exchange on this setup, using one device")
    dye = simulate(plain_step)
print("peak at cell", dye.argmax())
print("dye per section:", dye.reshape(6, -1).sum(1).round(2))
