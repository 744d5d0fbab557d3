"""Compute something on the default device, and say how much of its memory jax may use."""

import jax
import jax.numpy as jnp

assert jax.jit(lambda x: (x @ x).sum())(jnp.ones((8, 8))) == 512
print(f"METRIC limit={(jax.local_devices()[0].memory_stats() or {}).get('bytes_limit', 0)}")
