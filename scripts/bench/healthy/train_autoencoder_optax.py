# /// script
# dependencies = ["jax", "optax", "tqdm"]
# ///
"""Train a bottleneck autoencoder with optax's AdamW on a cosine schedule."""

import json
import time
import uuid

import jax
import jax.numpy as jnp
import numpy as np
import optax
from tqdm import trange

STEPS = 600
run_id = uuid.uuid4().hex[:8]
print(f"run {run_id} | jax {jax.__version__} | optax {optax.__version__}")

rng = np.random.default_rng(5)
data = np.tanh(rng.normal(size=(2048, 3)) @ rng.normal(size=(3, 24))).astype(np.float32)
shapes = {"enc1": (24, 64), "enc2": (64, 3), "dec1": (3, 64), "dec2": (64, 24)}
params = {k: jnp.asarray(rng.normal(size=s) / np.sqrt(s[0])) for k, s in shapes.items()}
optimizer = optax.chain(
    optax.clip_by_global_norm(1.0),
    optax.adamw(optax.cosine_decay_schedule(1e-2, STEPS), weight_decay=1e-4),
)


def loss_fn(params, x):
    code = jax.nn.gelu(x @ params["enc1"]) @ params["enc2"]
    return jnp.mean((jnp.tanh(code @ params["dec1"]) @ params["dec2"] - x) ** 2)


@jax.jit
def train_step(params, state, x):
    loss, grads = jax.value_and_grad(loss_fn)(params, x)
    updates, state = optimizer.update(grads, state, params)
    return optax.apply_updates(params, updates), state, loss


state = optimizer.init(params)
start = time.time()
with trange(STEPS, unit="step") as bar:
    for step in bar:
        params, state, loss = train_step(params, state, data[rng.integers(0, 2048, 128)])
        bar.set_postfix(loss=f"{loss:.4f}", refresh=False)
        if step % 150 == 0:
            bar.write(f"step {step}: loss {loss:.5f}")

summary = {"run_id": run_id, "mse": float(loss_fn(params, data)), "wall": time.time() - start}
print(json.dumps(summary))
with open(f"summary_{run_id}.json", "w") as f:
    json.dump(summary, f)
