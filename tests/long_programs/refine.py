"""A regressor that spends more steps on the examples that it is unsure of."""

import dataclasses
import logging

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from tqdm import tqdm

log = logging.getLogger("refine")


@dataclasses.dataclass
class Config:
    features: int = 6
    width: int = 8
    examples: int = 48
    batch: int = 16
    epochs: int = 2
    rate: float = 1e-2
    extra_steps: int = 3
    doubt: float = 0.4


class Regressor(nnx.Module):
    def __init__(self, config, rngs):
        self.encode = nnx.Linear(config.features, config.width, rngs=rngs)
        self.mix = nnx.Linear(config.width, config.width, rngs=rngs)
        self.decode = nnx.Linear(config.width, 1, rngs=rngs)

    def __call__(self, x):
        hidden = nnx.tanh(self.mix(nnx.tanh(self.encode(x))))
        return self.decode(hidden)[..., 0]


def make_data(config):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(config.examples, config.features)).astype("float32")
    return x, np.sin(x[:, 0]) + 0.5 * x[:, 1]


def batches(x, y, size):
    for start in range(0, len(x), size):
        yield x[start : start + size], y[start : start + size]


@nnx.jit
def train_step(model, optimizer, x, y):
    loss, slopes = nnx.value_and_grad(lambda m: ((m(x) - y) ** 2).mean())(model)
    optimizer.update(slopes)
    return loss


def train(model, config, x, y):
    optimizer = nnx.Optimizer(model, optax.adam(config.rate))
    for epoch in tqdm(range(config.epochs)):
        losses = [train_step(model, optimizer, *pair) for pair in batches(x, y, config.batch)]
        log.info("epoch %d: %.4f", epoch, np.mean(losses))


def ponder(layer, hidden, steps):
    def again(_, state):
        layer, hidden = state
        return layer, nnx.tanh(layer(hidden))

    return nnx.fori_loop(0, steps, again, (layer, hidden))[1]


def adaptive_predictions(model, config, x):
    hidden = nnx.tanh(model.encode(x))
    is_unsure = jnp.abs(hidden).mean(axis=1) < config.doubt

    def one(layer, row, wanted):
        return nnx.cond(
            wanted,
            lambda layer, row: ponder(layer, row, config.extra_steps),
            lambda layer, row: row,
            layer,
            row,
        )

    refined = nnx.vmap(one, in_axes=(None, 0, 0))(model.mix, hidden, is_unsure)
    return model.decode(refined)[:, 0], is_unsure


def linear_baseline(x, y):
    with_ones = np.column_stack([x, np.ones(len(x))])
    weights = np.linalg.lstsq(with_ones, y, rcond=None)[0]
    return with_ones @ weights


def worst_examples(predictions, y, count=3):
    errors = np.abs(np.asarray(predictions) - y)
    return errors.argsort()[::-1][:count].tolist()


def main():
    logging.basicConfig(level=logging.INFO)
    config = Config()
    x, y = make_data(config)
    model = Regressor(config, nnx.Rngs(0))
    train(model, config, x, y)
    print("plain error:", float(jnp.abs(model(x) - y).mean()))
    print("linear error:", float(np.abs(linear_baseline(x, y) - y).mean()))
    print("worst examples:", worst_examples(model(x), y))
    predictions, is_unsure = adaptive_predictions(model, config, x)
    print("adaptive error:", float(jnp.abs(predictions - y).mean()))
    print("pondered:", int(is_unsure.sum()), "of", len(x))


if __name__ == "__main__":
    main()
