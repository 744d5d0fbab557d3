"""Find each radio link's weakest readings from signal strengths logged as signed bytes."""

import jax
import jax.numpy as jnp
import numpy as np

LINKS, SAMPLES, WORST = 5, 240, 8


def load_readings():
    rng = np.random.default_rng(21)
    typical = np.linspace(-70, -108, LINKS)[:, None]
    dbm = typical + 13 * rng.normal(size=(LINKS, SAMPLES))
    return np.clip(dbm, -128, 0).astype(np.int8)


@jax.jit
def fade_statistics(readings):
    weakest = jnp.partition(readings, WORST - 1, axis=1)[:, :WORST]
    return weakest.min(axis=1), weakest.astype(jnp.float32).mean(axis=1)


floors, fades = fade_statistics(load_readings())
print("link  floor  mean fade")
for link, (floor, fade) in enumerate(zip(floors.tolist(), fades.tolist(), strict=False)):
    verdict = "replace antenna" if fade < -127 else "ok"
    print(f"{link:4d}  {floor:5d}  {fade:9.1f}  {verdict}")
