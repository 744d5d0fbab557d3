import multiprocessing

import jax

energy = jax.jit(lambda grid: (grid @ grid).sum())
grid = jax.numpy.ones((512, 512))
energy(grid).block_until_ready()
child = multiprocessing.get_context("fork").Process(target=lambda: float(energy(grid)))
child.start()
child.join()
