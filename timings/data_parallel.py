# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Data-parallel training over four devices"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu", XLA_FLAGS = "--xla_force_host_platform_device_count=4" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""The batch is sharded and the gradients are summed across devices, so this times the partitioner,
the collectives and launching on several devices. numpy repeats the step on the whole batch.
"""

from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal, weights
from jax.sharding import Mesh, NamedSharding, PartitionSpec

workload = Workload(threads=True)
BATCH, WIDTH = workload.size(128, 2048) * jax.device_count(), workload.size(192, 2048)


def loss_of(xp: Any, layers: Any, inputs: Any, targets: Any) -> Any:
    for layer in layers[:-1]:
        inputs = xp.tanh(inputs @ layer)
    return ((inputs @ layers[-1] - targets) ** 2).mean()


def train_step(layers: Any, *batch: jax.Array) -> Any:
    loss, gradients = jax.value_and_grad(lambda each: loss_of(jnp, each, *batch))(layers)
    return [layer - 0.01 * gradient for layer, gradient in zip(layers, gradients)], loss


rng, mesh = np.random.default_rng(0), Mesh(np.array(jax.devices()), ("data",))
layers = [weights(rng, *shape) for shape in pairwise([64, WIDTH, WIDTH, WIDTH, 8])]
batch = normal(rng, BATCH, 64), normal(rng, BATCH, 8)
copies = jax.device_put(layers, NamedSharding(mesh, PartitionSpec()))
shards = jax.device_put(batch, NamedSharding(mesh, PartitionSpec("data")))
stepped, loss = workload.measure(train_step, copies, *shards)

assert len(stepped[0].sharding.device_set) == jax.device_count()
moves = [np.float64(new) - old for new, old in zip(stepped, layers)]
ahead, behind = (
    loss_of(np, [old + sign * move for old, move in zip(layers, moves)], *batch) for sign in (1, -1)
)
np.testing.assert_allclose(loss, (ahead + behind) / 2, rtol=1e-3)
np.testing.assert_allclose(
    sum((move**2).sum() for move in moves) / 0.01, (behind - ahead) / 2, 0.02
)
