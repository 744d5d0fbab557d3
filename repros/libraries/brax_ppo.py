# /// script
# dependencies = ["jax", "numpy", "brax", "mujoco<4.1"]  # brax reads geom_solmix, gone in 4.1
#
# [tool.jaxrepro]
# title = "brax's PPO with four environments"
# url = "https://github.com/jax-ml/jax/issues/6823"
# related = ["https://github.com/google/brax/issues/671"]
# standing = "watch"
# cause = "dependency"
# tags = ["founding", "slow", "brax", "compile"]
# timeout = 600
# releases = "0.4.24..0.4.26,0.4.29.."
# otherwise = "the brax of that day has no wheels for Python 3.12, or does not fit that day's mujoco"
#
# [tool.jaxrepro.configs.default]
# about = "a small body, on the CPU"
# env = { JAX_PLATFORMS = "cpu" }
#
# [tool.jaxrepro.configs.humanoid]
# about = "the report's body, on the CPU"
# env = { JAX_PLATFORMS = "cpu" }
# args = ["humanoid"]
#
# [tool.jaxrepro.configs.gpu]
# about = "as in the report"
# needs = ["gpu"]
# packages = ["jax[cuda12]"]
# args = ["humanoid", "--gpu"]
#
# [tool.jaxrepro.configs.gpu_one_blas_thread]
# role = "workaround"
# about = "one BLAS thread, the report's cure"
# needs = ["gpu"]
# packages = ["jax[cuda12]"]
# env = { OMP_NUM_THREADS = "1" }
# args = ["humanoid", "--gpu"]
# ///
"""A tiny PPO training run, with the brax of the release's day.

In the thread of the bicgstab report, this hung in a GPU compile, and OMP_NUM_THREADS=1 cured it.
It cannot fail that way here, for the reason given in bicgstab_gpu_compile.

brax's trainer calls jax.device_put_replicated. Where a release has removed that, a linear policy is
trained on the same environment by a PPO of our own, so train_s does not compare across that edge.
"""

import argparse
import functools
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from brax import envs
from brax.training.agents.ppo import networks, train

parser = argparse.ArgumentParser()
parser.add_argument("body", nargs="?", default="inverted_pendulum")
parser.add_argument("--gpu", action="store_true")
args = parser.parse_args()
if args.gpu and jax.default_backend() != "gpu":
    print("jax sees no GPU")
    sys.exit(77)

ENVIRONMENTS, STEPS, SPREAD, CLIP = 4, 2, 0.3, 0.2
body = envs.get_environment(args.body, backend="positional")


def train_with_brax() -> Any:
    small_networks = functools.partial(
        networks.make_ppo_networks, policy_hidden_layer_sizes=(8,), value_hidden_layer_sizes=(8,)
    )
    _, parameters, metrics = train.train(
        body,
        num_timesteps=16,
        episode_length=4,
        num_envs=ENVIRONMENTS,
        num_eval_envs=ENVIRONMENTS,
        batch_size=4,
        num_minibatches=1,
        unroll_length=STEPS,
        num_updates_per_batch=1,
        num_evals=1,
        network_factory=small_networks,
    )
    return parameters, metrics["eval/episode_reward"]


def log_likelihood(gains: jax.Array, seen: jax.Array, actions: jax.Array) -> jax.Array:
    return -((actions - jnp.tanh(seen @ gains)) ** 2).sum(-1) / (2 * SPREAD**2)


def episode(gains: jax.Array, key: jax.Array) -> Any:
    def act(state: Any, noise: jax.Array) -> Any:
        action = jnp.tanh(state.obs @ gains) + SPREAD * noise
        after = body.step(state, action)
        return after, (state.obs, action, after.reward - 0.01 * jnp.abs(after.obs).mean())

    return jax.lax.scan(act, body.reset(key), jax.random.normal(key, (STEPS, body.action_size)))[1]


@jax.jit
def ppo_update(old: jax.Array, key: jax.Array) -> Any:
    seen, actions, rewards = jax.vmap(episode, (None, 0))(old, jax.random.split(key, ENVIRONMENTS))
    returns = jax.lax.cumsum(rewards, axis=1, reverse=True)
    advantages = (returns - returns.mean(0)) / (returns.std(0) + 1e-8)

    def objective(gains: jax.Array) -> jax.Array:
        ratio = jnp.exp(log_likelihood(gains, seen, actions) - log_likelihood(old, seen, actions))
        return jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages).mean()

    def ascend(_: int, gains: jax.Array) -> jax.Array:
        slope: jax.Array = jax.grad(objective)(gains)
        return gains + 1e-4 * slope / (jnp.linalg.norm(slope) + 1e-12)

    new = jax.lax.fori_loop(0, 4, ascend, old)
    return new, objective(new) - objective(old)


def train_with_our_own() -> Any:
    gains = jnp.zeros((body.observation_size, body.action_size))
    for key in jax.random.split(jax.random.PRNGKey(0), 2):
        gains, improvement = ppo_update(gains, key)
        assert improvement > 0, improvement
    return gains


began = time.perf_counter()
trained = train_with_brax() if hasattr(jax, "device_put_replicated") else train_with_our_own()
assert all(np.isfinite(leaf).all() for leaf in jax.tree_util.tree_leaves(trained))
print(f"METRIC train_s={time.perf_counter() - began:.2f}")
