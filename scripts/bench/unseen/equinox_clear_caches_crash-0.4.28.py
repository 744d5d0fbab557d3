# /// script
# dependencies = ["jax", "numpy", "equinox"]
# ///
"""Cross-validate a small network on a noisy sine, freeing compiled code after each fold."""

import logging

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="[%(levelname)s] %(message)s")
rng = np.random.default_rng(1)
xs = rng.uniform(-2, 2, (120, 1)).astype(np.float32)
ys = (np.sin(2 * xs) + rng.normal(0, 0.1, xs.shape)).astype(np.float32)
FOLDS = 4


def mse(model, x, y):
    return jnp.mean((jax.vmap(model)(x) - y) ** 2)


def run_fold(fold, rate=0.05):
    held_out = np.arange(len(xs)) % FOLDS == fold
    model = eqx.nn.MLP(1, 1, 16, 1, key=jax.random.PRNGKey(fold))

    @eqx.filter_jit
    def train_step(model, x, y):
        grads = eqx.filter_grad(mse)(model, x, y)
        return eqx.apply_updates(model, jax.tree_util.tree_map(lambda g: -rate * g, grads))

    for _ in range(200):
        model = train_step(model, xs[~held_out], ys[~held_out])
    return float(mse(model, xs[held_out], ys[held_out]))


scores = []
for fold in range(FOLDS):
    scores.append(run_fold(fold))
    logging.info("fold %d: validation mse %.4f", fold, scores[-1])
    jax.clear_caches()
print(f"mean validation mse: {np.mean(scores):.4f}")
