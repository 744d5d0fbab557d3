# /// script
# dependencies = ["jax", "numpy"]
#
# [tool.jaxrepro]
# title = "Decoding with a key-value cache"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Serving a language model: one token at a time, each writing a slice of a large cache.

A release that copies the cache where it could write in place is many times slower here. numpy
checks the logits with no cache at all.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal, weights

workload = Workload()
BATCH, WIDTH, TOKENS = workload.size(4, 16), workload.size(96, 1024), workload.size(48, 256)
LAYERS, HEADS, VOCABULARY = workload.size(2, 4), 4, 256


def block(xp: Any, layer: Any, stream: Any, keys: Any, values: Any, visible: Any) -> Any:
    """For numpy and jax alike. `stream` has the axes batch, position and feature."""
    queries, keys, values = (
        each.reshape(BATCH, -1, HEADS, WIDTH // HEADS).swapaxes(1, 2)
        for each in (stream @ layer["query"], keys, values)
    )
    scores = xp.where(visible, queries @ keys.swapaxes(2, 3) / WIDTH**0.5, -1e9)
    shares = xp.exp(scores - scores.max(-1, keepdims=True))
    mixed = (shares / shares.sum(-1, keepdims=True)) @ values
    stream = stream + mixed.swapaxes(1, 2).reshape(stream.shape) @ layer["out"]
    return stream + xp.tanh(stream @ layer["up"]) @ layer["down"]


def decode(layers: Any, embedding: jax.Array, first: jax.Array) -> Any:
    def next_token(carry: Any, position: jax.Array) -> Any:
        token, cache = carry
        stream, visible = embedding[token][:, None], jnp.arange(TOKENS) <= position
        for depth, layer in enumerate(layers):
            entry = jnp.stack([stream @ layer["key"], stream @ layer["value"]])
            cache = jax.lax.dynamic_update_slice(cache, entry[None], (depth, 0, 0, position, 0))
            stream = block(jnp, layer, stream, cache[depth, 0], cache[depth, 1], visible)
        logits = stream[:, 0] @ embedding[::-1].T
        return (logits.argmax(-1), cache), (token, logits)

    empty = jnp.zeros((LAYERS, 2, BATCH, TOKENS, WIDTH))
    return jax.lax.scan(next_token, (first, empty), jnp.arange(TOKENS))[1]


rng = np.random.default_rng(0)
embedding, first = normal(rng, VOCABULARY, WIDTH), np.arange(BATCH, dtype=np.int32)
layers = [
    {name: weights(rng, WIDTH, WIDTH) for name in ("query", "key", "value", "out")}
    | {"up": weights(rng, WIDTH, 2 * WIDTH), "down": weights(rng, 2 * WIDTH, WIDTH)}
    for _ in range(LAYERS)
]
tokens, logits = map(np.asarray, workload.measure(decode, layers, embedding, first))

stream = embedding[tokens.T]
for layer in layers:
    stream = block(
        np, layer, stream, stream @ layer["key"], stream @ layer["value"], np.tri(TOKENS)
    )
expected = (stream @ embedding[::-1].T).swapaxes(0, 1)
np.testing.assert_allclose(logits, expected, atol=0.01 * abs(expected).max())
np.testing.assert_array_equal(tokens[1:], logits[:-1].argmax(-1))
