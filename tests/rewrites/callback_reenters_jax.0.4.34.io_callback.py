import jax
import jax.numpy as jnp
from jax.experimental import io_callback

history = []
rescale = jax.jit(lambda x: x * 2)


class Recorder:
    def save(self, row):
        history.append(rescale(row))


def body(_, state):
    io_callback(Recorder().save, None, state[0])
    return jnp.sin(state @ state)


state = rescale(jnp.ones((150, 150)))
state = jax.jit(lambda s: jax.lax.fori_loop(0, 400, body, s))(state)
for _ in range(80):
    state = rescale(state)
state.block_until_ready()
