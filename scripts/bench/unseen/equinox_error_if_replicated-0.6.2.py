# /// script
# dependencies = ["jax", "equinox"]
# ///
"""Sweep learning rates for a data-parallel regression, skipping those that diverge."""

import logging
import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
mesh = Mesh(jax.devices(), ("batch",))
inputs = jax.random.normal(jax.random.key(0), (64, 5))
targets = inputs @ jnp.arange(5.0)
inputs, targets = jax.device_put((inputs, targets), NamedSharding(mesh, P("batch")))


@eqx.filter_jit
def update(weights, x, y, rate):
    loss, grads = jax.value_and_grad(lambda w: jnp.mean((x @ w - y) ** 2))(weights)
    grads = eqx.error_if(grads, loss > 1e6, "training diverged")
    return weights - rate * grads, loss


def train(rate):
    weights = jax.device_put(jnp.zeros(5), NamedSharding(mesh, P()))
    for _ in range(25):
        weights, loss = jax.block_until_ready(update(weights, inputs, targets, jnp.float32(rate)))
    return float(loss)


for rate in (0.01, 0.1, 5.0, 0.3):
    logging.info("trying rate %g", rate)
    try:
        print(f"rate {rate}: final loss {train(rate):.4f}", flush=True)
    except RuntimeError:
        print(f"rate {rate}: diverged", flush=True)
