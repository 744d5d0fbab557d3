import jax
import numpy as np

from . import borders

WEIGHTS = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]], "float32") / 16


def weighted_neighbours(padded):
    rows, columns = padded.shape[0] - 2, padded.shape[1] - 2
    total = 0
    for down in range(3):
        for across in range(3):
            window = padded[down : down + rows, across : across + columns]
            total = total + WEIGHTS[down, across] * window
    return total


@jax.jit
def smooth(field):
    return weighted_neighbours(borders.with_walls(field))


def reference_smooth(field):
    return weighted_neighbours(borders.reference_walls(field))


def roughness(field):
    field = np.asarray(field)
    return float(np.abs(np.diff(field, axis=0)).mean() + np.abs(np.diff(field, axis=1)).mean())
