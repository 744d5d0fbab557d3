"""Follow a drifting buoy through a gridded ocean current field."""

import logging

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates

logging.basicConfig(level=logging.INFO, format="%(message)s")
ROWS, COLUMNS, HOURS = 1800, 3000, 200

latitude = np.linspace(-3, 3, ROWS, dtype=np.float32)[:, None]
longitude = np.linspace(-5, 5, COLUMNS, dtype=np.float32)
currents = np.stack([np.sin(longitude) * np.cos(latitude), -np.cos(longitude) * np.sin(latitude)])


@jax.jit
def drift(currents, position):
    corner = jnp.floor(position).astype(int)
    cell = jax.lax.dynamic_slice(currents, (0, corner[0], corner[1]), (2, 2, 2))
    velocity = jnp.stack([map_coordinates(part, list(position - corner), 1) for part in cell])
    return position + 0.8 * velocity


position = jnp.array([700.0, 1300.0])
for hour in range(1, HOURS + 1):
    position = drift(currents, position).block_until_ready()
    if hour % 50 == 0:
        logging.info("hour %d done", hour)
print("the buoy ends at grid point", np.round(np.asarray(position), 1))
