"""Integrate the temperature of a cooling tank in fixed steps, for many heater powers.

https://github.com/patrick-kidger/diffrax/issues/518
"""

import diffrax
import jax


def warming(time: jax.Array, degrees: jax.Array, power: jax.Array) -> jax.Array:
    return power - 0.1 * (degrees - 20.0) * (1.0 + 0.01 * time)


@jax.jit
def final_temperature(power: float) -> jax.Array:
    equation, method = diffrax.ODETerm(warming), diffrax.Tsit5()
    path = diffrax.diffeqsolve(equation, method, 0.0, 40.0, 0.002, 80.0, power, max_steps=25_000)
    return path.ys[-1]


ends = [float(final_temperature(0.02 * setting)) for setting in range(200)]
print(f"ends between {min(ends):.2f} and {max(ends):.2f} degrees")
