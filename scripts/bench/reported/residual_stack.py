"""Measure how a stack of residual layers changes the size of its input.

https://github.com/jax-ml/bonsai/issues/47
"""

import jax
import jax.numpy as jnp
from flax import nnx


class Stack(nnx.Module):
    def __init__(self, width: int, depth: int, rngs: nnx.Rngs) -> None:
        self.stages = [nnx.Linear(width, width, rngs=rngs) for _ in range(depth)]

    def __call__(self, x: jax.Array) -> jax.Array:
        for stage in self.stages:
            x = x + 0.5 * jnp.tanh(stage(x))
        return x


signal = jnp.sin(jnp.arange(8 * 16.0)).reshape(8, 16)
for depth in (2, 6):
    gain = Stack(16, depth, nnx.Rngs(3))(signal).std() / signal.std()
    print(f"depth {depth}: gain {gain:.3f}")
