import os

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import jax
import numpy as np


def solve(matrix):
    dense = np.array(matrix)
    return dense * 0.5


for side in range(190, 400, 9):
    run = jax.jit(lambda m: jax.pure_callback(solve, m, jax.numpy.cos(m @ m)))
    for _ in range(3):
        run(np.ones((side, side), np.float32)).block_until_ready()
