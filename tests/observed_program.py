"""A program that meets every collector: donation, keys, bfloat16, pmap, AOT, LAPACK, a callback."""

import os

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

import time

import jax
import jax.numpy as jnp
import numpy as np


def step(state, rate):
    return jnp.tanh(state @ state) * rate


began = time.perf_counter()
state = jax.device_put(np.linspace(0, 1, 16, dtype=np.float32).reshape(4, 4))
jitted = jax.jit(step, donate_argnums=0)
for _ in range(5):
    before, state = state, jitted(state, 0.7)
print("state", np.array(state).ravel().tolist(), "donated", before.is_deleted())
print("key", jax.random.key_data(jax.random.split(jax.random.key(0))).shape)
print("half", jax.jit(lambda x: x.astype(jnp.bfloat16) + 1)(np.float32(2)))
print("pmap", jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(np.arange(2)))
print("aot", jax.jit(jnp.negative).lower(np.int32(1)).compile()(np.int32(3)))
print("solve", jnp.linalg.cholesky(np.float32([[4]])).shape)
like = jax.ShapeDtypeStruct((), np.int32)
print("callback", jax.jit(lambda x: jax.pure_callback(np.asarray, like, x))(np.int32(5)))
print(f"took {time.perf_counter() - began:.0f}")
