# /// script
# dependencies = ["jax", "numpy", "brax", "mujoco<4.1"]  # brax reads geom_solmix, gone in 4.1
#
# [tool.jaxrepro]
# title = "A brax step, and a tiny PPO"
# metrics = ["import_s", "step_compile_s", "step_s", "ppo_s"]
# url = "https://github.com/jax-ml/jax/issues/6823"
# tags = ["slow", "brax"]
# timeout = 600
# env = { JAX_PLATFORMS = "cpu" }
# ///
"""inverted_pendulum with the brax of the release's day. A PPO run this small is all compile."""

import functools
import importlib

import jax
import numpy as np
from _measure import once, steady, warm_compiler

warm_compiler()
once("import_s", lambda: importlib.import_module("brax.envs"))
from brax import envs
from brax.training.agents.ppo import networks, train

body = envs.get_environment("inverted_pendulum", backend="positional")
state, step = jax.jit(body.reset)(jax.random.PRNGKey(0)), jax.jit(body.step)
action = jax.device_put(np.zeros(body.action_size, np.float32))
once("step_compile_s", lambda: step(state, action).obs.block_until_ready())
steady("step_s", lambda: step(state, action).obs.block_until_ready())
assert np.isfinite(step(state, action).obs).all()

small = {"policy_hidden_layer_sizes": (8,), "value_hidden_layer_sizes": (8,)}
sizes = dict.fromkeys(("episode_length", "num_envs", "num_eval_envs", "batch_size"), 4)
sizes |= dict.fromkeys(("num_minibatches", "num_updates_per_batch", "num_evals"), 1)
factory = functools.partial(networks.make_ppo_networks, **small)
try:
    once(
        "ppo_s",
        lambda: train.train(
            body, num_timesteps=16, unroll_length=2, network_factory=factory, **sizes
        ),
    )
except AttributeError as error:
    if "device_put_replicated" not in str(error):
        raise
    print("no PPO: this brax calls jax.device_put_replicated, which this release has removed")
