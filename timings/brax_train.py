# /// script
# dependencies = ["jax", "numpy", "brax", "mujoco<4.1"]  # brax reads geom_solmix, gone in 4.1
#
# [tool.jaxrepro]
# title = "Policy-gradient training on a brax environment"
# tags = ["workload"]
# takes_turns = true
# timeout = 180
# releases = "0.4.24..0.4.26,0.4.29.."
# otherwise = "the brax of that day has no wheels for Python 3.12, or does not fit that day's mujoco"
# metrics = ["trace_s", "compile_s", "run_s", "peak_mb"]
# configs.default = { env = { JAX_PLATFORMS = "cpu" } }
# configs.gpu = { needs = ["gpu"], packages = ["jax[cuda12]"], env = { JAX_PLATFORMS = "cuda,cpu" } }
# ///
"""Reinforcement learning compiles the simulator, the policy and the update into one program.

brax's own trainers do not run on the newest jax, so this is a plain policy gradient over its
environment. The policy must learn to hold the pole closer to upright.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from _workload import Workload, normal
from brax import envs

workload = Workload(threads=True)
CARTS, STEPS, EXPLORATION = workload.size(32, 4096), 12, 0.1
body = envs.get_environment("inverted_pendulum", backend="generalized")


def episode(gains: jax.Array, angle: jax.Array, noise: jax.Array) -> Any:
    def step(state: Any, nudge: jax.Array) -> Any:
        seen = jnp.concatenate([state.q, state.qd])
        push = seen @ gains + EXPLORATION * nudge
        state = body.pipeline_step(state, push[None])
        return state, (seen, push, -jnp.abs(state.q[1]))

    leaning = body.pipeline_init(jnp.array([0, angle]), jnp.zeros(2))
    return jax.lax.scan(step, leaning, noise)[1]


def train_step(gains: jax.Array, angles: jax.Array, noise: jax.Array) -> Any:
    seen, pushes, rewards = jax.vmap(episode, (None, 0, 0))(gains, angles, noise)
    to_come = jnp.cumsum(rewards[:, ::-1], axis=1)[:, ::-1]
    advantages = (to_come - to_come.mean(0)) / (to_come.std(0) + 1e-6)
    slope = jax.grad(lambda gains: -(advantages * (pushes - seen @ gains) ** 2).mean())(gains)
    return gains + 0.1 * slope / jnp.linalg.norm(slope), rewards.mean()


rng, angles = np.random.default_rng(0), np.resize([0.15, -0.15], CARTS)
gains, first_reward = workload.measure(
    train_step, np.zeros(4, np.float32), angles, normal(rng, CARTS, STEPS)
)
for _ in range(15):
    gains, reward = workload.jitted(gains, *jax.device_put((angles, normal(rng, CARTS, STEPS))))
assert float(reward) > 0.7 * float(first_reward), (first_reward, reward)
