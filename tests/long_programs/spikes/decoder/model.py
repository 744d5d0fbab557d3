import jax
import jax.numpy as jnp


def predict(weights, counts):
    return jnp.tanh(counts @ weights["hidden"]) @ weights["out"]


def loss(weights, counts, targets):
    return ((predict(weights, counts) - targets) ** 2).mean()


@jax.jit
def step(weights, counts, targets, rate):
    slopes = jax.grad(loss)(weights, counts, targets)
    return jax.tree_util.tree_map(lambda w, g: w - rate * g, weights, slopes)


def fit(counts, targets, width, steps, rate):
    first, second = jax.random.split(jax.random.PRNGKey(0))
    weights = {
        "hidden": 0.01 * jax.random.normal(first, (counts.shape[1], width)),
        "out": 0.01 * jax.random.normal(second, (width,)),
    }
    for _ in range(steps):
        weights = step(weights, counts, targets, rate)
    return weights


def score(weights, counts, targets):
    return 1 - float(loss(weights, counts, targets)) / float(targets.var())
