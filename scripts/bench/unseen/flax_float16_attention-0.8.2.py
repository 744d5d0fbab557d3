"""Pool the frames of short audio clips into embeddings with a half-precision attention block."""

import logging

import jax
import jax.numpy as jnp
import numpy as np

logging.basicConfig(level=logging.INFO)
log = logging.getLogger("embed")

CLIPS, FRAMES, HEADS, HEAD_DIM = 5, 40, 4, 16
WIDTH = HEADS * HEAD_DIM


def load_checkpoint():
    rng = np.random.default_rng(9)
    return {name: (rng.normal(size=(WIDTH, WIDTH)) / 8).astype("float16") for name in "qkvo"}


@jax.jit
def embed(weights, frames):
    q, k, v = ((frames @ weights[n]).reshape(CLIPS, FRAMES, HEADS, HEAD_DIM) for n in "qkv")
    mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True)
    pooled = (mixed.reshape(frames.shape) @ weights["o"]).astype(jnp.float32).mean(axis=1)
    return pooled / jnp.linalg.norm(pooled, axis=-1, keepdims=True)


def main():
    weights = load_checkpoint()
    log.info("loaded %d tensors", len(weights))
    frames = np.random.default_rng(1).normal(size=(CLIPS, FRAMES, WIDTH)).astype("float16")
    vectors = np.asarray(embed(weights, frames))
    print("similarity of the clips:")
    print((vectors @ vectors.T).round(2))


if __name__ == "__main__":
    main()
