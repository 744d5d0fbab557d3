import jax
import numpy as np

matrix = np.ones((3, 3), np.float32)
matrix[0, 0] = np.inf
jax.block_until_ready(jax.numpy.linalg.svd(matrix))
