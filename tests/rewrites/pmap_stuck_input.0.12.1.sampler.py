import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"
import jax
import numpy as np


def climb(target):
    return jax.lax.while_loop(lambda x: ~(x >= target), lambda x: x + 1, 0.0)


targets = np.full((200, 2), 10.0, np.float32)
targets[20, 1] = np.nan
results = [jax.pmap(climb)(pair) for pair in targets]
jax.block_until_ready(results)
