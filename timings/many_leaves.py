# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Fine-tuning a model that has 2,000 leaves"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Large models pass thousands of arrays into each step. Flattening, checking and
handing over those arrays can outweigh the arithmetic. Here one head learns on frozen layers,
and every other expert of those is switched off.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal, weights

workload = Workload()
GROUPS, EXPERTS, WIDTH = 20, 50, workload.size(8, 128)


def features(xp: Any, frozen: Any, inputs: Any) -> Any:
    for group in frozen.values():
        kernel, bias = (
            xp.concatenate([e[name] for e in group[::2]]) for name in ("kernel", "bias")
        )
        inputs = inputs + xp.tanh(inputs @ kernel.T + bias) @ kernel / len(kernel)
    return inputs


def train_step(model: Any, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    hidden = features(jnp, model["frozen"], inputs)
    gradient = jax.grad(lambda head: ((hidden @ head - targets) ** 2).mean())(model["head"])
    return model["head"] - 0.1 * gradient


rng = np.random.default_rng(0)
frozen = {
    f"group_{number:02}": [
        {"kernel": weights(rng, WIDTH, WIDTH), "bias": normal(rng, WIDTH)} for _ in range(EXPERTS)
    ]
    for number in range(GROUPS)
}
head, inputs, targets = normal(rng, WIDTH), normal(rng, 16, WIDTH), normal(rng, 16)
stepped = workload.measure(train_step, {"frozen": frozen, "head": head}, inputs, targets)

hidden = features(np, frozen, inputs)
expected = head - 0.1 * hidden.T @ (hidden @ head - targets) / 8
np.testing.assert_allclose(stepped, expected, atol=0.01 * abs(expected).max())
