"""Compare each sensor's reading with the mean of the grid cell that it stands in.

https://github.com/jax-ml/jax/issues/20274
"""

import jax.numpy as jnp
import numpy as np

rng = np.random.default_rng(11)
places = jnp.asarray(rng.uniform(0.0, 30.0, (120, 2)))
readings = 15.0 + 0.4 * places[:, 0] + jnp.asarray(rng.normal(0.0, 0.3, 120))

cells, cell_of = jnp.unique((places // 10).astype(int), axis=0, return_inverse=True)
means = jnp.stack([readings[jnp.nonzero(cell_of == n)[0]].mean() for n in range(len(cells))])
anomalies = readings - means[cell_of]

print(f"{len(cells)} cells, the warmest at {means.max():.2f} degrees")
print(f"spread within cells {anomalies.std():.3f}")
