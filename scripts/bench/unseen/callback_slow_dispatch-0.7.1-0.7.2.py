"""Control the heating of a block of flats, minute by minute, against a tariff kept in numpy."""

import time

import jax
import jax.numpy as jnp
import numpy as np

FLATS, MINUTES = 60, 2 * 1440
TARIFF = (0.25 + 0.1 * np.sin(np.arange(24) / 24 * 2 * np.pi)).astype(np.float32)
rng = np.random.default_rng(12)
building = {
    f"flat{n:02d}": {
        "loss": jnp.float32(rng.uniform(0.02, 0.05)),
        "target": jnp.float32(rng.uniform(19, 22)),
    }
    for n in range(FLATS)
}


def price_at(minute):
    return TARIFF[int(minute) // 60 % 24]


@jax.jit
def advance(state, building):
    minute, degrees, bill = state
    price = jax.pure_callback(price_at, jax.ShapeDtypeStruct((), jnp.float32), minute)
    loss = jnp.stack([flat["loss"] for flat in building.values()])
    target = jnp.stack([flat["target"] for flat in building.values()])
    power = jnp.clip(2 * (target - degrees) - price, 0, 3)
    degrees = degrees + 0.05 * (power - loss * (degrees - 4))
    return minute + 1, degrees, bill + price * power.sum() / 60


state = (jnp.int32(0), jnp.full(FLATS, 16, jnp.float32), jnp.float32(0))
started = time.perf_counter()
for _ in range(MINUTES):
    state = advance(state, building)
print(f"mean temperature {float(state[1].mean()):.1f} C, bill {float(state[2]):.0f}")
print(f"simulated in {time.perf_counter() - started:.1f} s")
