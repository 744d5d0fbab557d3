"""Invert a thermistor's calibration polynomial with Newton's method."""

import jax
import jax.numpy as jnp

# Volts as a polynomial in reduced temperature, lowest degree first.
COEFFS = jnp.array([2.4, 0.9, 0.12, 0.015])
T_REF, T_SCALE = 25.0, 20.0


def voltage(t):
    basis = t ** jnp.arange(len(COEFFS))
    return COEFFS @ basis


@jax.jit
def invert(reading):
    t = jnp.float32(0.5)
    for _ in range(5):
        value, slope = jax.value_and_grad(voltage)(t)
        t = t - (value - reading) / slope
    return t


def main():
    readings = jnp.array([1.8, 2.6, 3.1, 3.9, 4.6])
    reduced = jax.vmap(invert)(readings)
    gains = jax.vmap(jax.grad(voltage))(reduced) / T_SCALE
    print("volts  celsius  mV/K")
    for volts, t, gain in zip(readings, reduced, gains, strict=False):
        print(f"{volts:5.2f}  {T_REF + T_SCALE * t:7.2f}  {1000 * gain:5.1f}")


if __name__ == "__main__":
    main()
