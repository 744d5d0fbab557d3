# /// script
# dependencies = ["jax", "numpy", "flax", "optax"]
#
# [tool.jaxrepro]
# title = "A residual convolutional network's training step, with flax and optax"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# releases = "0.4.21.."
# otherwise = "the flax of that day needs a tensorstore that has no wheel for Python 3.12"
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Image models spend their time in convolutions and their two gradients, which have kernels of
their own in XLA. The model learns which of four stripe patterns lies under the noise.
"""

from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from _workload import Workload, normal, starting_point

workload = Workload(threads=True)
BATCH, SIDE, CHANNELS = workload.size(16, 128), workload.size(16, 64), workload.size(16, 64)


class ResidualNetwork(nn.Module):
    @nn.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        maps = nn.relu(nn.Conv(CHANNELS, (3, 3))(images))
        maps += nn.relu(nn.GroupNorm(4)(nn.Conv(CHANNELS, (3, 3))(maps)))
        maps = nn.relu(nn.Conv(2 * CHANNELS, (3, 3), strides=2)(maps))
        return nn.Dense(4)(nn.max_pool(maps, (2, 2), (2, 2)).mean((1, 2)))


def train_step(params: Any, moments: Any, images: jax.Array, labels: jax.Array) -> Any:
    def loss_of(params: Any) -> jax.Array:
        logits = model.apply(params, images)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    loss, gradients = jax.value_and_grad(loss_of)(params)
    updates, moments = optimizer.update(gradients, moments)
    return optax.apply_updates(params, updates), moments, loss


rng, model, optimizer = np.random.default_rng(0), ResidualNetwork(), optax.adam(0.1 / CHANNELS)
rows, columns = np.indices((SIDE, SIDE))
stripes = np.sin([rows, columns, rows + columns, rows - columns], dtype=np.float32)
labels = np.arange(BATCH, dtype=np.int32) % 4
batch = jax.device_put((stripes[labels, ..., None] + normal(rng, BATCH, SIDE, SIDE, 3) / 4, labels))
params = starting_point(rng, jax.eval_shape(model.init, jax.random.PRNGKey(0), batch[0]))
moments = jax.tree_util.tree_map(
    lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(optimizer.init, params)
)
params, moments, first_loss = workload.measure(train_step, params, moments, *batch)
for _ in range(workload.size(12, 50)):
    params, moments, loss = workload.jitted(params, moments, *batch)
assert 0 < float(loss) < float(first_loss) / 3, (first_loss, loss)
