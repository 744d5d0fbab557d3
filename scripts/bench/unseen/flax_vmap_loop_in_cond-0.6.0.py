# /// script
# dependencies = ["jax", "flax"]
# ///
"""Refine only the noisy sensor frames of a batch with a few passes of a shared denoiser."""

import jax
import jax.numpy as jnp
from flax import nnx

CHANNELS, PASSES = 12, 5


class Denoiser(nnx.Module):
    def __init__(self, rngs):
        self.down = nnx.Linear(CHANNELS, 4, rngs=rngs)
        self.up = nnx.Linear(4, CHANNELS, rngs=rngs)

    def __call__(self, frame):
        return 0.8 * frame + 0.1 * self.up(jnp.tanh(self.down(frame)))


def refine(model, frame):
    def one_pass(_, carry):
        net, current = carry
        return net, net(current)

    return nnx.fori_loop(0, PASSES, one_pass, (model, frame))[1]


def keep(model, frame):
    return frame


def clean(model, frame):
    return nnx.cond(frame.std() > 1.0, refine, keep, model, frame)


denoiser = Denoiser(nnx.Rngs(7))
loudness = jnp.linspace(0.2, 3.0, 6)[:, None]
frames = loudness * jax.random.normal(jax.random.key(1), (6, CHANNELS))
cleaned = nnx.jit(nnx.vmap(clean, in_axes=(None, 0)))(denoiser, frames)
for index, (before, after) in enumerate(zip(frames, cleaned, strict=False)):
    print(f"frame {index}: spread {before.std():.3f} -> {after.std():.3f}")
