"""Assign customers to their nearest cluster centre, with the customers split across devices."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P

jax.config.update("jax_num_cpu_devices", 2)
logging.basicConfig(level=logging.INFO, format="%(message)s")

mesh = jax.make_mesh((2,), ("data",), axis_types=(AxisType.Explicit,))
jax.sharding.set_mesh(mesh)

rng = np.random.default_rng(2)
customers = jax.device_put(
    rng.normal(size=(600, 7)).astype(np.float32), jax.NamedSharding(mesh, P("data"))
)
centres = jax.device_put(rng.normal(size=(5, 7)).astype(np.float32), jax.NamedSharding(mesh, P()))


@jax.shard_map(mesh=mesh, in_specs=P("data"), out_specs=P("data"))
def nearest_centre(local):
    gaps = local[:, None, :] - centres
    return jnp.argmin((gaps**2).sum(-1), axis=1)


logging.info("assigning %d customers on %d devices", len(customers), mesh.size)
labels = nearest_centre(customers)
print("cluster sizes:", np.bincount(np.asarray(labels)))
