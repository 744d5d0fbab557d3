"""Train an MLP on three spirals with a hand-written Adam."""

import logging
import time

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
log = logging.getLogger("spirals")
log.info("jax %s on %s", jax.__version__, jax.devices())

rng = np.random.default_rng(0)
labels = np.repeat(np.arange(3), 300)
radius = rng.uniform(0.05, 1.0, 900)
angle = 2 * np.pi * labels / 3 + 5 * radius + rng.normal(0, 0.35, 900)
x = jnp.asarray(np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1))
y = jax.nn.one_hot(labels, 3)
params = [
    (jnp.asarray(rng.normal(0, np.sqrt(2 / m), (m, n))), jnp.zeros(n))
    for m, n in [(2, 96), (96, 96), (96, 3)]
]


def forward(params, h):
    for w, b in params[:-1]:
        h = jax.nn.relu(h @ w + b)
    w, b = params[-1]
    return h @ w + b


def loss_fn(params):
    return -jnp.mean(jnp.sum(y * jax.nn.log_softmax(forward(params, x)), axis=1))


@jax.jit
def update(params, m, v, t):
    loss, grads = jax.value_and_grad(loss_fn)(params)
    m = jax.tree.map(lambda a, g: 0.9 * a + 0.1 * g, m, grads)
    v = jax.tree.map(lambda a, g: 0.999 * a + 0.001 * g * g, v, grads)
    lr = 1e-2 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
    params = jax.tree.map(lambda p, a, b: p - lr * a / (jnp.sqrt(b) + 1e-8), params, m, v)
    return params, m, v, loss


m = v = jax.tree.map(jnp.zeros_like, params)
start = time.time()
for step in range(1, 601):
    params, m, v, loss = update(params, m, v, step)
    if step % 50 == 0:
        log.info("step %d loss %.4f (%.1f steps/s)", step, loss, step / (time.time() - start))

accuracy = jnp.mean(forward(params, x).argmax(axis=1) == labels)
print(f"train accuracy {accuracy:.2%}, took {time.time() - start:.1f}s")
np.savez("mlp_weights.npz", **{f"w{i}": w for i, (w, _) in enumerate(params)})
