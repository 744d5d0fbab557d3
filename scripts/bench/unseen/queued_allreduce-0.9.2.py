# /// script
# dependencies = ["jax", "numpy", "tqdm"]
# ///
"""Train a softmax classifier on synthetic soil samples, data-parallel over eight CPU devices."""

import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=8"
os.environ["JAX_PLATFORMS"] = "cpu"

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from tqdm import trange

SAMPLES, BANDS, CLASSES = 4096, 96, 20
mesh = Mesh(np.array(jax.devices()), ("batch",))
rng = np.random.default_rng(10)
spectra = rng.normal(size=(SAMPLES, BANDS)).astype(np.float32)
labels = (spectra @ rng.normal(size=(BANDS, CLASSES))).argmax(axis=1)
x, y = jax.device_put((spectra, labels), NamedSharding(mesh, P("batch")))


def cross_entropy(weights, x, y):
    return -jnp.mean(jnp.sum(jax.nn.log_softmax(x @ weights) * jax.nn.one_hot(y, CLASSES), axis=1))


@jax.jit
def train_step(weights, x, y):
    loss, grads = jax.value_and_grad(cross_entropy)(weights, x, y)
    return weights - 0.5 * grads, loss


weights = jax.device_put(np.zeros((BANDS, CLASSES), np.float32), NamedSharding(mesh, P()))
history = []
for _ in trange(600, desc="training"):
    weights, loss = train_step(weights, x, y)
    history.append(loss)
print(f"loss {float(history[0]):.3f} -> {float(history[-1]):.3f}")
print(f"accuracy {np.mean((spectra @ np.asarray(weights)).argmax(axis=1) == labels):.1%}")
