"""Train a small classifier, quantize its weights, and report what that costs."""

import json
import time

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import trange

SIZES = (12, 24, 4)
STEPS = 20
RATE = 0.2


def make_data(count=128, seed=0):
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(SIZES[-1], SIZES[0]))
    labels = rng.integers(SIZES[-1], size=count)
    points = centres[labels] + 0.5 * rng.normal(size=(count, SIZES[0]))
    return points.astype("float32"), labels


def init(seed=1):
    rng = np.random.default_rng(seed)
    layers = []
    for rows, columns in zip(SIZES[:-1], SIZES[1:]):  # noqa: B905, RUF007
        weights = rng.normal(size=(rows, columns)) / np.sqrt(rows)
        layers.append({"w": weights.astype("float32"), "b": np.zeros(columns, "float32")})
    return layers


def logits_of(layers, points):
    for layer in layers[:-1]:
        points = jax.nn.relu(points @ layer["w"] + layer["b"])
    return points @ layers[-1]["w"] + layers[-1]["b"]


def loss_of(layers, points, labels):
    scores = jax.nn.log_softmax(logits_of(layers, points))
    return -scores[jnp.arange(len(labels)), labels].mean()


@jax.jit
def update(layers, points, labels):
    loss, slopes = jax.value_and_grad(loss_of)(layers, points, labels)
    return jax.tree_util.tree_map(lambda p, g: p - RATE * g, layers, slopes), loss


def accuracy(layers, points, labels):
    return float((logits_of(layers, points).argmax(axis=1) == labels).mean())


class Quantizer:
    def __init__(self, bits):
        self.bits = bits
        self.largest = 2 ** (bits - 1) - 1

    def scale_of(self, weights):
        return float(np.abs(weights).max()) / self.largest

    def rounded(self, layer):
        scale = self.scale_of(layer["w"])
        return {"w": np.round(np.asarray(layer["w"]) / scale) * scale, "b": layer["b"]}

    def has_a_kernel(self, batch, rows, columns):
        dtype = {4: jnp.int4, 8: jnp.int8}[self.bits]

        def probe():
            return jnp.ones((batch, 16, rows), dtype) @ jnp.ones((rows, columns), dtype)

        try:
            np.asarray(jax.jit(probe)())
        except (RuntimeError, TypeError):
            return False
        return True


def confusions(layers, points, labels):
    guesses = np.asarray(logits_of(layers, points).argmax(axis=1))
    table = np.zeros((SIZES[-1], SIZES[-1]), int)
    np.add.at(table, (labels, guesses), 1)
    return table


def size_in_bytes(layers, bits):
    weights = sum(layer["w"].size for layer in layers)
    return weights * bits // 8 + sum(layer["b"].nbytes for layer in layers)


def main():
    began = time.time()
    points, labels = make_data()
    layers = init()
    for _ in (bar := trange(STEPS)):
        layers, loss = update(layers, points, labels)
        bar.set_description(f"loss {float(loss):.3f}")
    results = {"float32": {"accuracy": accuracy(layers, points, labels)}}
    print(confusions(layers, points, labels))
    print("bytes:", {bits: size_in_bytes(layers, bits) for bits in (32, 8, 4)})
    for bits in (8, 4):
        quantizer = Quantizer(bits)
        small = [quantizer.rounded(layer) for layer in layers]
        results[f"int{bits}"] = {
            "accuracy": accuracy(small, points, labels),
            "native": quantizer.has_a_kernel(4, 4, 32),
        }
    print(json.dumps(results, indent=2))
    print(f"done in {time.time() - began:.1f} s")


if __name__ == "__main__":
    main()
