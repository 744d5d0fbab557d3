# /// script
# dependencies = ["jax", "numpy", "brax"]
#
# [tool.jaxrepro]
# title = "brax's PPO with four environments"
# url = "https://github.com/jax-ml/jax/issues/6823"
# related = ["https://github.com/google/brax/issues/671"]
# standing = "watch"
# cause = "dependency"
# tags = ["founding", "slow", "brax", "compile"]
# timeout = 600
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
"""

import argparse
import functools
import sys
import time

import jax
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

small_networks = functools.partial(
    networks.make_ppo_networks, policy_hidden_layer_sizes=(8,), value_hidden_layer_sizes=(8,)
)
began = time.perf_counter()
try:
    _, parameters, metrics = train.train(
        envs.get_environment(args.body, backend="positional"),
        num_timesteps=16,
        episode_length=4,
        num_envs=4,
        num_eval_envs=4,
        batch_size=4,
        num_minibatches=1,
        unroll_length=2,
        num_updates_per_batch=1,
        num_evals=1,
        network_factory=small_networks,
    )
except AttributeError as error:
    if "device_put_replicated" not in str(error):
        raise
    print("the brax of this day calls jax.device_put_replicated, which this release has removed")
    sys.exit(77)
print(f"METRIC train_s={time.perf_counter() - began:.2f}")
assert np.isfinite(metrics["eval/episode_reward"])
assert all(np.isfinite(leaf).all() for leaf in jax.tree_util.tree_leaves(parameters))
