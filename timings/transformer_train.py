# /// script
# dependencies = ["jax", "numpy", "flax", "optax"]
#
# [tool.jaxrepro]
# title = "A transformer's training step, with flax and optax"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# releases = "0.4.21.."
# otherwise = "the flax of that day needs a tensorstore that has no wheel for Python 3.12"
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""What most JAX cycles go to: attention, layer norms and AdamW, forward and backward.

The model learns to name the next token of a fixed cycle, so wrong gradients fail the check.
"""

from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from _workload import Workload, starting_point

workload = Workload(threads=True)
BATCH, LENGTH, WIDTH = workload.size(8, 32), workload.size(32, 512), workload.size(64, 512)
LAYERS, VOCABULARY = workload.size(2, 6), 64


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        stream = nn.Embed(VOCABULARY, WIDTH)(tokens)
        for _ in range(LAYERS):
            attention = nn.SelfAttention(num_heads=4)
            stream += attention(nn.LayerNorm()(stream), mask=nn.make_causal_mask(tokens))
            stream += nn.Dense(WIDTH)(nn.gelu(nn.Dense(4 * WIDTH)(nn.LayerNorm()(stream))))
        return nn.Dense(VOCABULARY)(nn.LayerNorm()(stream))


def train_step(params: Any, moments: Any, text: jax.Array) -> tuple[Any, Any, jax.Array]:
    def loss_of(params: Any) -> jax.Array:
        logits = model.apply(params, text[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, text[:, 1:]).mean()

    loss, gradients = jax.value_and_grad(loss_of)(params)
    updates, moments = optimizer.update(gradients, moments, params)
    return optax.apply_updates(params, updates), moments, loss


rng, model, optimizer = np.random.default_rng(0), Transformer(), optax.adamw(0.2 / WIDTH)
text = (rng.integers(VOCABULARY, size=(BATCH, 1)) + 5 * np.arange(LENGTH + 1)) % VOCABULARY
params = starting_point(rng, jax.eval_shape(model.init, jax.random.PRNGKey(0), text[:, :-1]))
moments = jax.tree_util.tree_map(
    lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(optimizer.init, params)
)
params, moments, first_loss = workload.measure(train_step, params, moments, text)
for _ in range(workload.size(12, 100)):
    params, moments, loss = workload.jitted(params, moments, jax.device_put(text))
assert abs(float(first_loss) - np.log(VOCABULARY)) < 1, first_loss
assert 0 < float(loss) < 1, loss
