# /// script
# dependencies = ["jax", "tqdm"]
# ///
"""Train a small conv net to tell the orientation of noisy stripes."""

import json
from datetime import datetime
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

run_dir = Path("runs") / datetime.now().strftime("%Y%m%d-%H%M%S")
run_dir.mkdir(parents=True, exist_ok=True)
print("Writing to", run_dir)

rng = np.random.default_rng(1)
labels = rng.integers(0, 4, 640)
rows, cols = np.mgrid[:12, :12]
theta = labels[:, None, None] * np.pi / 4
images = np.sin(rows * np.cos(theta) + cols * np.sin(theta) + rng.uniform(0, 6, (640, 1, 1)))
images = (images + rng.normal(0, 1.0, images.shape)).astype(np.float32)[:, None]
shapes = {"conv1": (8, 1, 3, 3), "conv2": (8, 8, 3, 3), "head": (8, 4)}
params = {name: jnp.asarray(rng.normal(0, 0.2, shape)) for name, shape in shapes.items()}


def loss_fn(params, x, y):
    h = jax.nn.relu(jax.lax.conv(x, params["conv1"], (1, 1), "SAME"))
    h = jax.nn.relu(jax.lax.conv(h, params["conv2"], (2, 2), "SAME"))
    logits = h.mean(axis=(2, 3)) @ params["head"]
    loss = -jnp.mean(jax.nn.log_softmax(logits)[jnp.arange(len(y)), y])
    return loss, jnp.mean(logits.argmax(axis=1) == y)


@jax.jit
def train_step(params, x, y):
    grads, _ = jax.grad(loss_fn, has_aux=True)(params, x, y)
    return jax.tree.map(lambda p, g: p - 0.2 * g, params, grads)


evaluate = jax.jit(loss_fn)
history = []
bar = tqdm(range(12), desc="epochs")
for epoch in bar:
    for batch in rng.permutation(512).reshape(-1, 32):
        params = train_step(params, images[batch], labels[batch])
    loss, acc = map(float, evaluate(params, images[512:], labels[512:]))
    bar.set_postfix(val_loss=loss, val_acc=acc)
    history.append({"epoch": epoch, "val_loss": loss, "val_acc": acc})

print("Final:", history[-1])
(run_dir / "history.json").write_text(json.dumps(history, indent=2))
np.save(run_dir / "filters.npy", params["conv1"])
