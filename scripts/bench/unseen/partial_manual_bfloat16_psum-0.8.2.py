"""Train a linear probe data-parallel, with gradients sent between replicas in half precision."""

import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

mesh = Mesh(np.array(jax.devices()).reshape(4, 2), ("replica", "tensor"))
rng = np.random.default_rng(5)
features = rng.normal(size=(128, 24)).astype(np.float32)
targets = features @ rng.normal(size=(24, 6)).astype(np.float32)


def local_gradient(weights, x, y):
    gradient = x.T @ (x @ weights - y) / len(x)
    return jax.lax.pmean(gradient.astype(jnp.bfloat16), "replica")


@jax.jit
def update(weights, x, y):
    gradient = jax.shard_map(
        local_gradient,
        mesh=mesh,
        in_specs=(P(), P("replica"), P("replica")),
        out_specs=P(),
        axis_names={"replica"},
    )(weights, x, y)
    return weights - 0.3 * gradient.astype(weights.dtype)


weights = jax.device_put(np.zeros((24, 6), np.float32), NamedSharding(mesh, P(None, "tensor")))
print("mesh:", dict(mesh.shape), flush=True)
for epoch in range(10):
    weights = update(weights, features, targets)
    print(epoch, "mse", np.mean((features @ np.asarray(weights) - targets) ** 2))
