"""Fits a line with optax, resumes from orbax checkpoints at a full path, and keeps the last two."""

import sys

import jax
import jax.numpy as jnp
import optax
import orbax.checkpoint as ocp

xs = jnp.linspace(-1, 1, 64)
optimiser = optax.sgd(0.1)
weights = {"slope": jnp.zeros(1), "offset": jnp.zeros(1)}


@jax.jit
def step(weights):
    def loss(w):
        return jnp.mean((w["slope"] * xs + w["offset"] - 3 * xs - 1) ** 2)

    value, slopes = jax.value_and_grad(loss)(weights)
    return optax.apply_updates(weights, optimiser.update(slopes, optimiser.init(weights))[0]), value


options = ocp.CheckpointManagerOptions(max_to_keep=2, todelete_subdir="retired")
with ocp.CheckpointManager(f"{sys.argv[1]}/orbax", options=options) as manager:
    if (start := manager.latest_step() or 0) > 0:
        weights = manager.restore(start, args=ocp.args.StandardRestore(weights))
    for number in range(start + 1, start + 4):
        weights, value = step(weights)
        manager.save(number, args=ocp.args.StandardSave(weights))
        manager.wait_until_finished()
        print("saved", number, flush=True)
    print("RESULT", list(manager.all_steps()), float(value))
