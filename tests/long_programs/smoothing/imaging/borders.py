import jax.numpy as jnp
import numpy as np

COLD, HOT = 10.0, 90.0


def with_walls(field, width=1):
    return jnp.pad(field, width, constant_values=(COLD, HOT))


def reference_walls(field, width=1):
    return np.pad(np.asarray(field), width, constant_values=(COLD, HOT))


def interior(field, width=1):
    return field[width:-width, width:-width]
