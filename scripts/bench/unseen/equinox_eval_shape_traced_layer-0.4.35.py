# /// script
# dependencies = ["jax", "equinox"]
# ///
"""Train a small encoder whose smoothed output should follow a slow signal."""

import equinox as eqx
import jax
import jax.numpy as jnp


def smoothed(encoder, readings):
    spec = jax.eval_shape(encoder, readings[0])

    def blend(average, reading):
        average = 0.9 * average + 0.1 * encoder(reading)
        return average, average

    return jax.lax.scan(blend, jnp.zeros(spec.shape, spec.dtype), readings)[1]


def loss(encoder, readings, wanted):
    return jnp.mean((smoothed(encoder, readings) - wanted) ** 2)


@jax.jit
def train_step(encoder, readings, wanted):
    value, grads = jax.value_and_grad(loss)(encoder, readings, wanted)
    return jax.tree.map(lambda weight, grad: weight - 0.3 * grad, encoder, grads), value


model_key, data_key = jax.random.split(jax.random.PRNGKey(3))
encoder = eqx.nn.Conv1d(4, 2, kernel_size=3, key=model_key)
readings = jax.random.normal(data_key, (30, 4, 10))
wanted = jnp.sin(jnp.arange(30) / 10)[:, None, None]
for epoch in range(5):
    encoder, value = train_step(encoder, readings, wanted)
    print(f"epoch {epoch}: loss {value:.4f}")
