"""Score the roughness of a scanned volume at many contrast settings.

https://github.com/jax-ml/jax/issues/37465
"""

import jax
import jax.numpy as jnp
import numpy as np

scan = np.random.default_rng(5).random((192, 192, 192), dtype=np.float32)


@jax.jit
def roughness(volume: jax.Array) -> jax.Array:
    down = volume[1:] - volume[:-1]
    across = volume[:, 1:] - volume[:, :-1]
    along = volume[:, :, 1:] - volume[:, :, :-1]
    return ((down**2).sum() + (across**2).sum() + (along**2).sum()) / volume.size


volumes = [jnp.asarray(scan**gamma) for gamma in (0.5, 1.0, 2.0)]
scores = [float(roughness(volumes[turn % 3])) for turn in range(30)]
print(f"roughness from {min(scores):.3f} to {max(scores):.3f}")
