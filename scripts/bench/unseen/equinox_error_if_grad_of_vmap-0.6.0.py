# /// script
# dependencies = ["jax", "numpy", "optimistix"]
# ///
"""Calibrate a pipe's roughness to measured friction factors through the Colebrook equation."""

import jax
import jax.numpy as jnp
import optimistix as optx

reynolds = jnp.array([1e4, 3e4, 1e5, 3e5, 1e6, 3e6])
measured = jnp.array([0.0338, 0.0279, 0.0251, 0.0240, 0.0236, 0.0235])


def colebrook(x, args):
    roughness, re = args
    return x + 2 * jnp.log10(roughness / 3.7 + 2.51 * x / re)


def friction(roughness, re):
    solver = optx.Newton(rtol=1e-4, atol=1e-4)
    solution = optx.root_find(colebrook, solver, jnp.array(6.0), args=(roughness, re))
    return solution.value**-2


def loss(log_roughness):
    predicted = jax.vmap(friction, in_axes=(None, 0))(jnp.exp(log_roughness), reynolds)
    return jnp.mean((predicted / measured - 1) ** 2)


loss_and_slope = jax.jit(jax.value_and_grad(loss))
log_roughness = jnp.log(jnp.float32(5e-4))
for step in range(30):
    value, slope = loss_and_slope(log_roughness)
    log_roughness -= 8.0 * slope
    if step % 10 == 0:
        print(f"step {step}: loss {value:.2e}")
print(f"relative roughness: {jnp.exp(log_roughness):.5f}")
