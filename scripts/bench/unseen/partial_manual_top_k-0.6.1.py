"""Route tokens to experts on a replica by tensor mesh, and report each expert's load."""

import logging
import os
from functools import partial

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("router")

TOKENS, HIDDEN, EXPERTS, ACTIVE = 96, 32, 12, 3
mesh = Mesh(np.array(jax.devices()).reshape(4, 2), ("replica", "tensor"))


@jax.jit
@partial(
    jax.shard_map,
    mesh=mesh,
    in_specs=(P("replica"), P()),
    out_specs=(P("replica"), P("replica")),
    axis_names={"replica"},
    check_vma=False,
)
def route(tokens, gate):
    weights, experts = jax.lax.top_k(jax.nn.softmax(tokens @ gate), ACTIVE)
    return weights / weights.sum(-1, keepdims=True), experts


rng = np.random.default_rng(3)
gate = jnp.asarray(rng.normal(size=(HIDDEN, EXPERTS)) / 6, jnp.float32)
log.info("mesh %s", dict(mesh.shape))
for batch in range(3):
    weights, experts = route(rng.normal(size=(TOKENS, HIDDEN)).astype(np.float32), gate)
    load = np.bincount(np.ravel(experts), minlength=EXPERTS)
    print(f"batch {batch}: load {load}, first weight {np.asarray(weights)[:, 0].mean():.3f}")
