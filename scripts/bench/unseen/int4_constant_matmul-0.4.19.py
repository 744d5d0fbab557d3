"""Smoke-run a 4-bit quantised projection layer on dummy data before loading a checkpoint."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
log = logging.getLogger("quant")

BATCH, TOKENS, WIDTH, HIDDEN = 2, 48, 16, 64


def init_layer():
    return {"kernel": jnp.ones((WIDTH, HIDDEN), jnp.int4), "scale": jnp.full(HIDDEN, 0.125)}


def project(layer, activations):
    accumulated = lax.dot_general(activations, layer["kernel"], (((2,), (0,)), ((), ())))
    return accumulated, layer["scale"]


@jax.jit
def dry_run():
    dummy = jnp.zeros((BATCH, TOKENS, WIDTH), jnp.int4)
    return project(init_layer(), dummy)


log.info("dry run with %d x %d tokens", BATCH, TOKENS)
raw, scale = dry_run()
output = np.asarray(raw).astype(np.float32) * np.asarray(scale)
print("output", output.shape, "largest magnitude", np.abs(output).max())
