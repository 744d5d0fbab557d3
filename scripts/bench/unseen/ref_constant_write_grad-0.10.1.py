"""Tune a reservoir's daily releases by gradient descent, with the gates shut on inspection day."""

import jax
import jax.numpy as jnp

DAYS, INSPECTION = 14, 6
inflow = 5 + 2 * jnp.sin(jnp.arange(DAYS) / 2)
demand = jnp.full(DAYS, 5.5)


def cost(plan):
    releases = jax.new_ref(jax.nn.softplus(plan))
    releases[INSPECTION : INSPECTION + 2] = jnp.zeros(2)
    flow = jax.freeze(releases)
    level = 40 + jnp.cumsum(inflow - flow)
    return jnp.mean((flow - demand) ** 2) + 0.01 * jnp.mean((level - 40) ** 2)


@jax.jit
def improve(plan):
    value, slope = jax.value_and_grad(cost)(plan)
    return plan - 0.5 * slope, value


plan = jnp.full(DAYS, 3.0)
for step in range(60):
    plan, value = improve(plan)
    if step % 20 == 0:
        print(f"step {step}: cost {value:.3f}")
print("releases:", jnp.round(jax.nn.softplus(plan), 1))
