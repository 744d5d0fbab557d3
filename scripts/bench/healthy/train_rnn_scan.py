"""Fit an Elman RNN under scan to predict the next value of noisy sine waves."""

import logging
import os
import pickle
import time

import jax
import jax.numpy as jnp

jax.config.update("jax_threefry_partitionable", True)
logging.basicConfig(
    filename="rnn.log", level=logging.INFO, format="%(asctime)s [%(process)d] %(message)s"
)
HIDDEN, LENGTH, BATCH = 32, 40, 32


def make_batch(key):
    k1, k2, k3 = jax.random.split(key, 3)
    freq = jax.random.uniform(k1, (BATCH,), minval=0.2, maxval=0.6)
    phase = jax.random.uniform(k2, (BATCH,), maxval=2 * jnp.pi)
    waves = jnp.sin(jnp.arange(LENGTH + 1)[:, None] * freq + phase)
    return waves + 0.05 * jax.random.normal(k3, waves.shape)


def loss_fn(params, waves):
    def cell(h, x):
        h = jnp.tanh(h @ params["rec"] + x[:, None] * params["inp"])
        return h, h @ params["out"]

    _, predictions = jax.lax.scan(cell, jnp.zeros((BATCH, HIDDEN)), waves[:-1])
    return jnp.mean((predictions - waves[1:]) ** 2)


@jax.jit
def step(params, key):
    key, sub = jax.random.split(key)
    loss, grads = jax.value_and_grad(loss_fn)(params, make_batch(sub))
    return jax.tree.map(lambda p, g: p - 0.05 * jnp.clip(g, -1, 1), params, grads), key, loss


key, k1, k2, k3 = jax.random.split(jax.random.PRNGKey(3), 4)
params = {
    "rec": 0.1 * jax.random.normal(k1, (HIDDEN, HIDDEN)),
    "inp": 0.3 * jax.random.normal(k2, (HIDDEN,)),
    "out": 0.1 * jax.random.normal(k3, (HIDDEN,)),
}
print(f"pid {os.getpid()}, shapes {jax.tree.map(jnp.shape, params)}")
start = time.perf_counter()
for i in range(1, 401):
    params, key, loss = step(params, key)
    if i % 100 == 0:
        logging.info("iter=%d mse=%.6f elapsed=%.3f", i, loss, time.perf_counter() - start)
        with open("checkpoint.pkl.tmp", "wb") as f:
            pickle.dump({"step": i, "params": jax.device_get(params)}, f)
        os.replace("checkpoint.pkl.tmp", "checkpoint.pkl")
print("final mse", loss)
print("readout", repr(params["out"][:6]))
