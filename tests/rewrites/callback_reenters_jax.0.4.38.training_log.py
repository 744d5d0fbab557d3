import jax
import jax.numpy as jnp


def log_loss(losses):
    print("mean loss", jnp.mean(losses))


@jax.jit
def train(weights):
    def epoch(weights, _):
        jax.debug.callback(log_loss, weights[0])
        return jnp.tanh(weights @ weights), None

    return jax.lax.scan(epoch, weights, None, length=300)[0]


weights = jnp.eye(200)
(weights + 1).block_until_ready()
weights = train(weights)
print(sum([weights + step for step in range(100)]).sum())
