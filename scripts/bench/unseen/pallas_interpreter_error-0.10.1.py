"""Try a sharded kernel that adds position embeddings, on the CPU before it goes to a TPU."""

import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
os.environ["PJRT_NPROC"] = "8"

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("kernels")
CHUNK, DIM = 8, 256


def add_positions(tokens_ref, positions_ref, out_ref):
    first = jax.lax.axis_index("seq") * CHUNK
    out_ref[...] = tokens_ref[...] + positions_ref[pl.ds(first, CHUNK), :]


def embed(tokens, positions):
    return pl.pallas_call(
        add_positions,
        out_shape=jax.ShapeDtypeStruct(tokens.shape, tokens.dtype),
        interpret=pltpu.InterpretParams(),
    )(tokens, positions)


mesh = Mesh(np.array(jax.devices()), ("seq",))
tokens = jnp.ones((2 * CHUNK, DIM))
positions = jnp.sin(jnp.arange(2 * CHUNK)[:, None] / (1.0 + jnp.arange(DIM)))
sharded = jax.jit(
    jax.shard_map(embed, mesh=mesh, in_specs=P("seq"), out_specs=P("seq"), check_vma=False)
)
log.info("interpreting on %d devices", mesh.size)
try:
    result = np.asarray(sharded(tokens, positions))
except jax.errors.JaxRuntimeError:
    log.warning("the kernel was rejected, using plain jax.numpy")
    result = np.asarray(tokens + positions)
print("row norms:", np.linalg.norm(result, axis=1).round(2))
